//! PyTorch in a process of its own, which takes its turns on the GPU when it is asked to.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

pub struct Torch {
    child: Child,
    answers: RefCell<BufReader<ChildStdout>>,
    pub version: String,
}

impl Torch {
    /// `shape` has the batches, the heads, the length and a head's size.
    pub fn start(shape: [usize; 4]) -> io::Result<Self> {
        let mut python = Command::new("python3");
        python.args(["-c", include_str!("attention.py")]).args(shape.map(|side| side.to_string()));
        let mut child = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = RefCell::new(BufReader::new(child.stdout.take().expect("it is piped")));
        let mut torch = Self { child, answers, version: String::new() };
        torch.version = torch.answer()?;
        Ok(torch)
    }

    /// The microseconds of one of so many launches.
    pub fn time(&self, backend: &str, is_causal: bool, launches: usize) -> io::Result<f32> {
        writeln!(
            self.child.stdin.as_ref().expect("it is piped"),
            "{backend} {} {launches}",
            u8::from(is_causal)
        )?;
        self.answer()?.parse().map_err(io::Error::other)
    }

    fn answer(&self) -> io::Result<String> {
        let line = (&mut *self.answers.borrow_mut()).lines().next();
        line.unwrap_or_else(|| {
            Err(io::Error::other("the benchmark of attention needs `python3` with PyTorch"))
        })
    }
}
