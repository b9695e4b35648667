function xlris_driver(port)
%XLRIS_DRIVER A driver for `xlris align`, `record` and `calibrate`, over TCP.
%   Start xlris_driver in MATLAB or Octave, and then:
%
%       xlris align lab.toml --scheme bayes --out beam.csv --connect 127.0.0.1:5025
%
%   It plays the surface of `xlris init hardware`, and serves one run after another until Ctrl-C.
%   For your own surface, rewrite set_surface, read_dbm and switch_off.

if nargin < 1
    port = 5025;
end
if ~usejava('jvm')
    error(['This needs Java for its socket. In MATLAB, install the add-on "MATLAB Support for ', ...
           'OpenJDK", and start without -nojvm.']);
end
% Only this computer can connect: the protocol has no password.
loopback = javaMethod('getByName', 'java.net.InetAddress', '127.0.0.1');
server = javaObject('java.net.ServerSocket', port, 1, loopback);
close_server = onCleanup(@() server.close());
fprintf('listening on 127.0.0.1:%d\n', server.getLocalPort());
while true
    serve(next_client(server));
end
end

function lab = set_surface(lab, request)
% request.phases are radians, all rows of one column before the next column. A surface with states
% also gets request.states, which count from 0.
lab.weights = exp(1j * request.phases);
if isfield(request, 'amplitudes')
    lab.weights = lab.weights .* request.amplitudes;
end
end

function dbm = read_dbm(lab)
wavelength = 299792458 / 28e9;
transmitter = [0.3, 0.5, 0];
receiver = [-0.42, 1.13, 0];
[z, x] = ndgrid((1:lab.rows) - (lab.rows + 1) / 2, (1:lab.columns) - (lab.columns + 1) / 2);
elements = [x(:), zeros(numel(x), 1), z(:)] * wavelength / 2;
way_in = vecnorm(elements - transmitter, 2, 2);
way_out = vecnorm(elements - receiver, 2, 2);
channel = exp(-2j * pi * (way_in + way_out) / wavelength) ./ (way_in .* way_out);
noise = complex(randn, randn);
dbm = -90 + 20 * log10(abs(sum(lab.weights .* channel) + noise));
end

function switch_off()
fprintf('RF off\n');
end

function serve(socket)
% The RF goes off however this ends: after the last line, an error or Ctrl-C.
tidy_up = onCleanup(@() end_run(socket));
socket.setTcpNoDelay(true);
reader = javaObject('java.io.BufferedReader', ...
    javaObject('java.io.InputStreamReader', socket.getInputStream()));
writer = javaObject('java.io.PrintWriter', socket.getOutputStream(), true);
try
    while true
        line = char(reader.readLine());
        if isempty(line)
            return
        end
        request = jsondecode(line);
        if isfield(request, 'hello')
            lab = request;
            writer.println('{"ready": 1}');
        elseif isfield(request, 'probe')
            lab = set_surface(lab, request);
            % A receiver with a phase answers with `re` and `im` in place of `dbm`.
            writer.println(sprintf('{"probe": %d, "dbm": %.6f}', request.probe, read_dbm(lab)));
        else
            lab = set_surface(lab, request);
            fprintf('the beam gives %.1f dBm\n', read_dbm(lab));
        end
    end
catch failure
    fprintf(2, '%s\n', failure.message);
    writer.println(jsonencode(struct('error', failure.message)));
end
end

function end_run(socket)
switch_off();
socket.close();
end

function socket = next_client(server)
% Ctrl-C cannot break into Java, so each wait is short.
server.setSoTimeout(500);
while true
    try
        socket = server.accept();
        return
    catch failure
        if ~any(strfind(failure.message, 'SocketTimeoutException'))
            rethrow(failure);
        end
    end
end
end
