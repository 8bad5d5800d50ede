//! What a kernel in Rust needs of a context: a place to report a panic, and enough stack.

use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use cudarc::driver::result::stream::{self, StreamKind};
use cudarc::driver::sys::CUlimit::CU_LIMIT_STACK_SIZE;
use cudarc::driver::{CudaContext, DriverError, result};

use super::answer;
use super::api::{Api, CUlibrary};
use super::stream::BesideCaptures;
use crate::error::panic::{RECORD, Record, STACK_PREFIX};
use crate::target::Vendor;

/// `CU_MEMHOSTREGISTER_DEVICEMAP`.
const MAPPED: u32 = 2;

/// A kernel of a library that gpu-build made of a crate, and that is never unloaded.
pub(super) struct InRust {
    library: CUlibrary,
    symbol: &'static CStr,
    checks_stack: AtomicBool,
    stacks: Mutex<Vec<Stack>>,
}

/// A kernel's stack in one context.
struct Stack {
    context_id: u64,
    variable: u64,
    /// What ptxas counted, and what it did not.
    frame: usize,
    uncounted: usize,
    /// The context's limit, when the kernel was last told of it.
    limit: usize,
}

impl InRust {
    pub fn new(library: CUlibrary, symbol: &'static CStr) -> Self {
        Self { library, symbol, checks_stack: AtomicBool::new(false), stacks: Mutex::default() }
    }

    /// Prepares the context, which is current and has this ID. `frame` is the stack that ptxas counted.
    ///
    /// # Safety
    /// The library is as the type says.
    pub unsafe fn prepare(
        &self,
        api: &'static Api,
        context: &CudaContext,
        id: u64,
        frame: usize,
    ) -> Result<(), DriverError> {
        static WITH_RECORD: Mutex<Vec<(usize, u64)>> = Mutex::new(Vec::new());
        let mut with_record = WITH_RECORD.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (self.library.addr(), id);
        // A kernel's first launch may be in a capture.
        let _relaxed = BesideCaptures::with(api)?;
        if !with_record.contains(&key) {
            // SAFETY: the caller's promise.
            unsafe { give_record(api, self.library, context.ordinal()) }?;
            with_record.push(key);
        }
        let Ok(name) = CString::new([STACK_PREFIX, self.symbol.to_bytes()].concat()) else {
            return Ok(());
        };
        let (mut variable, mut uncounted) = (0, 0);
        // SAFETY: the caller's promise, and the name ends in a NUL.
        let _ = unsafe {
            api.cuLibraryGetGlobal(&mut variable, &mut uncounted, self.library, name.as_ptr())
        };
        if uncounted < 2 {
            return Ok(());
        }
        raise_limit(context, frame + uncounted)?;
        let mut stacks = self.stacks.lock().unwrap_or_else(PoisonError::into_inner);
        if uncounted % 2 == 1 && !stacks.iter().any(|stack| stack.context_id == id) {
            stacks.push(Stack { context_id: id, variable, frame, uncounted, limit: 0 });
            self.checks_stack.store(true, Ordering::Release);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn checks_stack(&self) -> bool {
        self.checks_stack.load(Ordering::Acquire)
    }

    /// Tells the kernel how much stack it has in the current context. Safe code can change that at any time.
    #[inline(never)]
    pub fn follow_limit(
        &self,
        api: &'static Api,
        context: &CudaContext,
    ) -> Result<(), DriverError> {
        // SAFETY: the context is alive.
        let id = answer(|id| unsafe { api.cuCtxGetId(context.cu_ctx(), id) })?;
        let mut stacks = self.stacks.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(stack) = stacks.iter_mut().find(|stack| stack.context_id == id) else {
            return Ok(());
        };
        if context.get_limit(CU_LIMIT_STACK_SIZE)? == stack.limit {
            return Ok(());
        }
        let _relaxed = BesideCaptures::with(api)?;
        let limit = raise_limit(context, stack.frame + stack.uncounted)?;
        // SAFETY: the variable is this context's, and is far larger than the number.
        unsafe { write_now(stack.variable, (limit - stack.frame) as u64) }?;
        stack.limit = limit;
        Ok(())
    }
}

/// Gives the limit, which is at least so many bytes afterwards.
fn raise_limit(context: &CudaContext, bytes: usize) -> Result<usize, DriverError> {
    // Two threads must not lower each other's stack.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    if context.get_limit(CU_LIMIT_STACK_SIZE)? < bytes {
        context.set_limit(CU_LIMIT_STACK_SIZE, bytes)?;
    }
    Ok(context.get_limit(CU_LIMIT_STACK_SIZE)?.max(bytes))
}

/// # Safety
/// The variable is one of the current context, and has room for the value.
unsafe fn write_now(variable: u64, value: u64) -> Result<(), DriverError> {
    let own = stream::create(StreamKind::NonBlocking)?;
    // SAFETY: the caller's promise. The stream is this function's own, so the copy waits for nothing
    // else, and has ended before its source does.
    unsafe {
        let source = [value];
        let copied = result::memcpy_htod_async(variable, &source, own)
            .and_then(|()| stream::synchronize(own));
        copied.and(stream::destroy(own))
    }
}

/// # Safety
/// As for [`InRust::prepare`].
unsafe fn give_record(api: &Api, library: CUlibrary, ordinal: usize) -> Result<(), DriverError> {
    let record = Record::new();
    record.register(Vendor::Nvidia, ordinal);
    let record = record.as_ptr();
    // SAFETY: the record is never freed, and the variable is a pointer.
    unsafe {
        // Where a GPU cannot reach the host's memory, a panic only stops the kernel.
        if api.cuMemHostRegister_v2(record, size_of::<Record>(), MAPPED).is_err() {
            return Ok(());
        }
        let address = answer(|address| api.cuMemHostGetDevicePointer_v2(address, record, 0))?;
        let variable =
            answer(|found| api.cuLibraryGetGlobal(found, &mut 0, library, RECORD.as_ptr()))?;
        write_now(variable, address)
    }
}
