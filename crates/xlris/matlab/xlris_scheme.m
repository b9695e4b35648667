function xlris_scheme(port)
%XLRIS_SCHEME A scheme for kind = "command", over TCP.
%   Start xlris_scheme in MATLAB or Octave, and then run a study that has:
%
%       [[scheme]]
%       kind = "command"
%       connect = "127.0.0.1:5026"
%       budget = 128
%
%   It serves one run after another until Ctrl-C. For your own scheme, rewrite align.

if nargin < 1
    port = 5026;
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

function best = align(user, sound)
% Tries random codewords, then climbs from the best. Indices count from 0.
budget = user.budget;
if isempty(budget)
    budget = 128;
end
width = user.grid(2);
count = prod(user.grid);
tried = randperm(count, min(count, ceil(budget / 2))) - 1;
powers = sound(tried);
while true
    [~, place] = max(powers);
    best = tried(place);
    around = best + [-width; 0; width] + [-1, 0, 1];
    fresh = setdiff(around(around >= 0 & around < count), tried);
    fresh = reshape(fresh(1:min(end, budget - numel(tried))), 1, []);
    if isempty(fresh)
        return
    end
    tried = [tried, fresh];
    powers = [powers, sound(fresh)];
end
end

function powers = sound_codewords(reader, writer, indices)
% Spends one round. A probe may have `phases`, in radians, in place of `index`.
probes = struct('probe', num2cell(1:numel(indices)), 'index', num2cell(indices));
% A cell array is a JSON list even if it has one element.
writer.println(jsonencode(num2cell(probes)));
answers = jsondecode(char(reader.readLine()));
if isfield(answers, 'dbm')
    powers = 10 .^ ([answers.dbm] / 10);
else
    powers = [answers.re] .^ 2 + [answers.im] .^ 2;
end
end

function serve(socket)
close_socket = onCleanup(@() socket.close());
socket.setTcpNoDelay(true);
reader = javaObject('java.io.BufferedReader', ...
    javaObject('java.io.InputStreamReader', socket.getInputStream()));
writer = javaObject('java.io.PrintWriter', socket.getOutputStream(), true);
writer.println('{"hello": 1}');
try
    while true
        % One line comes for each user. Its seed makes the results repeatable.
        line = char(reader.readLine());
        if isempty(line)
            return
        end
        user = jsondecode(line);
        rng(user.seed);
        best = align(user, @(indices) sound_codewords(reader, writer, indices));
        writer.println(sprintf('{"apply": true, "index": %d}', best));
    end
catch failure
    fprintf(2, '%s\n', failure.message);
end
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
