//! Libraries, and the kernels and variables in them.

use std::collections::HashMap;
use std::ffi::{CStr, c_char};

use super::{Out, require};
use crate::calls::{Call, Handle, OptIn};
use crate::state::{Function, Kernel};
use crate::status;

// These are values of `CUfunction_attribute`.
const MAX_THREADS_PER_BLOCK: u32 = 0;
const SHARED_SIZE_BYTES: u32 = 1;
const LOCAL_SIZE_BYTES: u32 = 3;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;
const NON_PORTABLE_CLUSTER_SIZE_ALLOWED: u32 = 14;

/// # Safety
/// The text ends in a NUL.
unsafe fn owned(text: *const c_char) -> String {
    // SAFETY: the caller's promise is the same.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

export! {
    fn cuLibraryLoadData(
        state,
        library: Out<Handle>,
        image: usize,
        _jit_options: usize,
        _jit_values: usize,
        jit_option_count: u32,
        _library_options: usize,
        _library_values: usize,
        library_option_count: u32,
    ) {
        require(jit_option_count == 0 && library_option_count == 0, status::INVALID_VALUE)?;
        let handle = state.new_handle();
        state.libraries.insert(handle, image);
        state.calls.push(Call::LoadImage(image));
        library.write(handle);
    }

    fn cuLibraryGetKernel(state, kernel: Out<Handle>, library: Handle, symbol: *const c_char) {
        require(state.libraries.contains_key(&library), status::INVALID_HANDLE)?;
        // SAFETY: cuda.h asks for a C string.
        let symbol = unsafe { owned(symbol) };
        let mut loaded = state.loaded_kernels.iter();
        let known = loaded.find(|(_, known)| known.library == library && known.symbol == symbol);
        let handle = match known {
            Some((&handle, _)) => handle,
            None => state.new_handle(),
        };
        state.loaded_kernels.entry(handle).or_insert(Kernel {
            library,
            symbol,
            shared_memory: HashMap::new(),
            large_clusters: Vec::new(),
        });
        kernel.write(handle);
    }

    fn cuLibraryGetGlobal(
        state,
        address: Out<u64>,
        size: Out<usize>,
        library: Handle,
        symbol: *const c_char,
    ) {
        // SAFETY: cuda.h asks for a C string.
        let symbol = unsafe { owned(symbol) };
        let context = state.current_context()?;
        let bytes = *state.variables.get(&symbol).ok_or(status::NOT_FOUND)?;
        let key = (library, symbol);
        let place = match state.contexts[&context].variables.get(&key) {
            Some(&place) => place,
            None => state.allocate(bytes, false),
        };
        state.contexts.entry(context).and_modify(|context| {
            context.variables.insert(key, place);
        });
        address.write(place);
        size.write(bytes);
    }

    fn cuKernelGetAttribute(state, value: Out<u32>, attribute: u32, kernel: Handle, device: u32) {
        let kernel = state.loaded_kernels.get(&kernel).ok_or(status::INVALID_HANDLE)?;
        let facts = state.facts(kernel);
        value.write(match attribute {
            MAX_THREADS_PER_BLOCK => facts.max_threads,
            SHARED_SIZE_BYTES => facts.static_shared_memory,
            LOCAL_SIZE_BYTES => 0,
            MAX_DYNAMIC_SHARED_SIZE_BYTES => state.dynamic_shared_memory(kernel, device as usize),
            _ => return Err(status::INVALID_VALUE),
        });
    }

    fn cuKernelSetAttribute(state, attribute: u32, value: u32, kernel: Handle, device: u32) {
        let ordinal = device as usize;
        let known = state.loaded_kernels.get(&kernel).ok_or(status::INVALID_HANDLE)?;
        let room = state.gpu(ordinal)?.shared_memory - state.facts(known).static_shared_memory;
        let known = state.loaded_kernels.get_mut(&kernel).ok_or(status::INVALID_HANDLE)?;
        let opt_in = match attribute {
            MAX_DYNAMIC_SHARED_SIZE_BYTES if value <= room => {
                known.shared_memory.insert(ordinal, value);
                OptIn::SharedMemory(value)
            }
            NON_PORTABLE_CLUSTER_SIZE_ALLOWED if value == 1 => {
                known.large_clusters.push(ordinal);
                OptIn::LargeClusters
            }
            _ => return Err(status::INVALID_VALUE),
        };
        state.calls.push(Call::OptIn(opt_in, ordinal));
    }

    fn cuKernelGetFunction(state, function: Out<Handle>, kernel: Handle) {
        require(state.loaded_kernels.contains_key(&kernel), status::INVALID_HANDLE)?;
        let context_id = state.contexts[&state.current_context()?].id;
        let handle = state.new_handle();
        state.functions.insert(handle, Function { kernel, context_id });
        function.write(handle);
    }

    fn cuFuncLoad(state, function: Handle) {
        let symbol = state.kernel_of(function)?.symbol.clone();
        state.calls.push(Call::LoadFunction(symbol));
    }
}
