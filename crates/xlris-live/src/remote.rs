//! A server that we connect to over TCP. Nothing here listens.
//!
//! A server should send each answer with its line break in one write, or set `TCP_NODELAY`.
//! Otherwise Nagle's algorithm holds the line break back, and each reading waits tens of
//! milliseconds.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Instant;

use xlris_base::Invalid;

use crate::connection::Connection;
use crate::error::{Error, Result};
use crate::program::{POLL, ProgramConfig};

/// The polls in which a reset comes back from a server that had closed before our last line.
const RESET_POLLS: u32 = 5;

/// Refuses what is not `HOST:PORT`, without looking the host up.
pub fn check_address(address: &str) -> std::result::Result<(), Invalid> {
    if let Some((host, port)) = address.rsplit_once(':')
        && !host.is_empty()
        && !host.contains(['/', ' '])
        && port.parse::<u16>().is_ok_and(|port| port > 0)
    {
        return Ok(());
    }
    Err(Invalid::new("connect", format!("is {address:?}: give HOST:PORT, as in 127.0.0.1:5025")))
}

/// An open connection. Dropping it closes it, which tells the server to switch the RF off.
pub(crate) struct Remote {
    stream: TcpStream,
    is_broken: Arc<AtomicBool>,
}

impl Remote {
    pub fn connect(address: &str, config: &ProgramConfig) -> Result<(Self, Connection)> {
        let opened = open(address, config)?.and_then(Self::over);
        opened.map_err(|cause| Error::Connect { address: address.to_owned(), cause })
    }

    fn over(stream: TcpStream) -> io::Result<(Self, Connection)> {
        // Each line waits for its answer, so none may be held back for the next.
        stream.set_nodelay(true)?;
        let remote = Self { stream: stream.try_clone()?, is_broken: Arc::default() };
        let is_broken = remote.is_broken.clone();
        let socket = Arc::new(stream.try_clone()?);
        // The end of either direction ends what we send, as dropping a pipe does.
        let on_end = move |ending: io::Result<()>| {
            is_broken.fetch_or(ending.is_err(), Ordering::Relaxed);
            let _ = socket.shutdown(Shutdown::Write);
        };
        Ok((remote, Connection::new(stream.try_clone()?, stream, on_end)))
    }

    /// A server that closes with a line unread resets the connection. That line may be `apply`.
    pub fn check_close(&self) -> Result<()> {
        thread::sleep(RESET_POLLS * POLL);
        match self.stream.take_error() {
            Ok(None) if !self.is_broken.load(Ordering::Relaxed) => Ok(()),
            _ => Err(Error::Disconnected),
        }
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        // This also ends the threads that read and write.
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}

/// Neither the look-up of a name nor a connection can be interrupted, so a thread waits for them.
fn open(address: &str, config: &ProgramConfig) -> Result<io::Result<TcpStream>> {
    let (opened, outcome) = mpsc::channel();
    let address = address.to_owned();
    thread::spawn(move || opened.send(TcpStream::connect(address)));
    let since = Instant::now();
    while since.elapsed() <= config.timeout {
        config.check_stop()?;
        if let Ok(stream) = outcome.recv_timeout(POLL) {
            return Ok(stream);
        }
    }
    Ok(Err(io::ErrorKind::TimedOut.into()))
}
