//! Runs a launch. Each thread of the operating system has one place in a block, and takes that place
//! in every block in turn.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};

use super::block::{Block, lock};
use super::shape::{Demands, Launch, Shape};
use crate::entry::{Description, Frame};
use crate::thread::Dim;

/// The thread of a launch that this thread of the operating system is running.
pub(super) struct Current {
    pub shape: Shape,
    pub block: Arc<Block>,
    pub block_idx: Dim,
    pub thread_idx: Dim,
    pub index_in_block: usize,
}

thread_local! {
    static CURRENT: RefCell<Option<Current>> = const { RefCell::new(None) };
    /// It is set while [`probe`] runs.
    static DEMANDS: RefCell<Option<Demands>> = const { RefCell::new(None) };
}

#[track_caller]
pub(super) fn with_current<T>(read: impl FnOnce(&Current) -> T) -> T {
    let found = CURRENT.with_borrow(|current| current.as_ref().map(read));
    found.expect("this function works only inside a kernel. Run one with `cpu::launch!`")
}

pub(super) fn current_block() -> Option<Dim> {
    CURRENT.with_borrow(|current| current.as_ref().map(|current| current.shape.block))
}

/// Lets a kernel or a parameter state what it demands. Returns whether anything was asking.
pub(super) fn demand(state: impl FnOnce(&mut Demands)) -> bool {
    DEMANDS.with_borrow_mut(|demands| demands.as_mut().map(state).is_some())
}

/// Makes the parameters once and calls the kernel, which only states its demands.
fn probe(launch: Launch, kernel: &(dyn Fn(&Frame) + Sync)) -> Demands {
    let run = || {
        let (origin, block) = (Dim { x: 0, y: 0, z: 0 }, Arc::new(Block::new(1)));
        CURRENT.set(Some(Current {
            shape: launch.for_probe(),
            block,
            block_idx: origin,
            thread_idx: origin,
            index_in_block: 0,
        }));
        DEMANDS.set(Some(Demands::default()));
        kernel(&frame());
        DEMANDS.take().unwrap_or_default()
    };
    std::thread::scope(|scope| scope.spawn(run).join())
        .unwrap_or_else(|payload| panic::resume_unwind(payload))
}

#[derive(Default)]
struct Progress {
    /// The blocks that some thread has entered, and some has yet to leave.
    blocks: HashMap<usize, Arc<Block>>,
    first_panic: Option<Box<dyn Any + Send>>,
}

struct Grid<'a> {
    shape: Shape,
    kernel: &'a (dyn Fn(&Frame) + Sync),
    progress: Mutex<Progress>,
}

#[track_caller]
pub(super) fn run(launch: Launch, kernel: &(dyn Fn(&Frame) + Sync)) {
    let shape = launch.shape(&probe(launch, kernel));
    let grid = Grid { shape, kernel, progress: Mutex::default() };
    std::thread::scope(|scope| {
        for index in 0..shape.block.volume() {
            let grid = &grid;
            let thread = std::thread::Builder::new().name(format!("kernel thread {index}"));
            if let Err(error) = thread.spawn_scoped(scope, move || grid.run_thread(index)) {
                grid.stop(Box::new(format!("could not start a thread for a kernel: {error}")));
                break;
            }
        }
    });
    if let Some(payload) = lock(&grid.progress).first_panic.take() {
        panic::resume_unwind(payload);
    }
}

impl Grid<'_> {
    fn run_thread(&self, index_in_block: usize) {
        for block_index in 0..self.shape.grid.volume() {
            let Some(block) = self.enter(block_index) else { return };
            CURRENT.set(Some(Current {
                shape: self.shape,
                block: block.clone(),
                block_idx: position(block_index, self.shape.grid),
                thread_idx: position(index_in_block, self.shape.block),
                index_in_block,
            }));
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
                (self.kernel)(&frame());
                block.leave(index_in_block)
            }));
            match outcome {
                Ok(true) => _ = lock(&self.progress).blocks.remove(&block_index),
                Ok(false) => {}
                Err(payload) => return self.stop(payload),
            }
        }
    }

    /// `None` once the launch has been stopped.
    fn enter(&self, block_index: usize) -> Option<Arc<Block>> {
        let mut progress = lock(&self.progress);
        if progress.first_panic.is_some() {
            return None;
        }
        let new_block = || Arc::new(Block::new(self.shape.block.volume()));
        Some(progress.blocks.entry(block_index).or_insert_with(new_block).clone())
    }

    fn stop(&self, payload: Box<dyn Any + Send>) {
        let mut progress = lock(&self.progress);
        progress.first_panic.get_or_insert(payload);
        progress.blocks.values().for_each(|block| block.stop());
    }
}

/// It has no values, and only makes the parameters in shared memory.
fn frame() -> Frame {
    let nameless = Description { path: "", docs: "", file: "", line: 0, is_safe: false };
    // SAFETY: `arguments` takes no value from it.
    unsafe { Frame::new(std::ptr::null(), nameless) }
}

fn position(index: usize, size: Dim) -> Dim {
    Dim { x: index % size.x, y: index / size.x % size.y, z: index / (size.x * size.y) }
}
