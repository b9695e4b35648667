//! Lines over any pair of byte streams.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::Duration;

use serde::Serialize;

use crate::protocol::MAX_LINE_BYTES;

/// What a wait for a line gave.
pub(crate) enum Incoming {
    Line(Vec<u8>),
    Nothing,
    Closed,
}

/// Each stream has a thread, so that a wait can end although the other side neither reads nor
/// writes.
pub(crate) struct Connection {
    outgoing: Option<Sender<String>>,
    incoming: Receiver<Vec<u8>>,
}

impl Connection {
    /// Each thread calls `on_end` with the way that its stream has ended.
    pub fn new(
        reader: impl Read + Send + 'static,
        writer: impl Write + Send + 'static,
        on_end: impl FnOnce(io::Result<()>) + Clone + Send + 'static,
    ) -> Self {
        let (outgoing, to_write) = mpsc::channel();
        // Bounded, so that a flood of lines waits in its stream and not in our memory.
        let (read, incoming) = mpsc::sync_channel(1);
        let on_written = on_end.clone();
        thread::spawn(move || on_written(write_lines(writer, &to_write)));
        thread::spawn(move || on_end(read_lines(reader, &read)));
        Self { outgoing: Some(outgoing), incoming }
    }

    /// Never waits. That the other side has gone shows in [`Self::receive`].
    pub fn send(&self, message: &impl Serialize) {
        if let Some(outgoing) = &self.outgoing {
            // As a `Value` its keys are sorted, as they are in the log.
            let _ = outgoing.send(format!("{}\n", serde_json::json!(message)));
        }
    }

    /// The next line that is not blank. One that is too long is cut one byte past the limit.
    pub fn receive(&self, patience: Duration) -> Incoming {
        match self.incoming.recv_timeout(patience) {
            Ok(line) => Incoming::Line(line),
            Err(RecvTimeoutError::Timeout) => Incoming::Nothing,
            Err(RecvTimeoutError::Disconnected) => Incoming::Closed,
        }
    }

    /// Closes the outgoing stream once all that was sent is written.
    pub fn close(&mut self) {
        self.outgoing = None;
    }
}

fn write_lines(mut writer: impl Write, lines: &Receiver<String>) -> io::Result<()> {
    for line in lines {
        writer.write_all(line.as_bytes())?;
    }
    Ok(())
}

fn read_lines(reader: impl Read, lines: &SyncSender<Vec<u8>>) -> io::Result<()> {
    let mut reader = BufReader::new(reader);
    loop {
        let mut line = Vec::new();
        if reader.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        if !line.trim_ascii().is_empty() && lines.send(line).is_err() {
            return Ok(());
        }
    }
}
