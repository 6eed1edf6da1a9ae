//! NVIDIA's driver, loaded when first wanted, so that building needs no CUDA.
#![allow(unsafe_code, reason = "calls into the driver, which is a C library")]

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};
use std::time::Duration;

use libloading::Library;

use super::Device;
use crate::{Error, ErrorKind, Launch, Result};

type Handle = *mut c_void;

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
const JIT_ERROR_LOG: c_uint = 5;
const JIT_ERROR_LOG_SIZE: c_uint = 6;
const MAX_DYNAMIC_SHARED: c_int = 8;
const INVALID_VALUE: c_int = 1;

/// Calls a function of the driver, whose parameter types are written at the call as `cuda.h` has them.
macro_rules! call {
    ($library:expr, $name:ident($($value:expr => $ty:ty),*)) => {
        // SAFETY: the signature is the driver's, and each call passes pointers that live until it returns.
        unsafe { $library.get::<unsafe extern "system" fn($($ty),*) -> c_int>(stringify!($name).as_bytes()).map(|f| f($($value),*)) }
    };
}

/// Like `call!`, with a failure as an error of the given kind.
macro_rules! checked {
    ($driver:expr, $kind:ident, $name:ident $arguments:tt) => {{
        let status = call!($driver.library, $name $arguments);
        $driver.outcome(stringify!($name), ErrorKind::$kind, status)
    }};
}

/// A PTX module on the first GPU.
pub(super) struct Driver {
    library: Library,
    device: c_int,
    module: Handle,
    events: [Handle; 2],
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::input("the text holds a zero byte"))
}

impl Driver {
    pub fn load(ptx: &str) -> Result<Self> {
        // SAFETY: the driver's initialisers ask nothing of the process that loads it.
        let library = unsafe { Library::new(LIBRARY) }
            .map_err(|cause| Error::new(ErrorKind::Unsupported, format!("`--gpu` needs NVIDIA's driver: {cause}")))?;
        let mut driver = Self { library, device: 0, module: null_mut(), events: [null_mut(); 2] };
        let mut context: Handle = null_mut();
        checked!(driver, Unsupported, cuInit(0 => c_uint))?;
        checked!(driver, Unsupported, cuDeviceGet(&raw mut driver.device => *mut c_int, 0 => c_int))?;
        checked!(driver, Unsupported, cuDevicePrimaryCtxRetain(&raw mut context => *mut Handle, driver.device => c_int))?;
        checked!(driver, Unsupported, cuCtxSetCurrent(context => Handle))?;
        for index in 0..2 {
            checked!(driver, Unsupported, cuEventCreate(&raw mut driver.events[index] => *mut Handle, 0 => c_uint))?;
        }
        let (text, mut log) = (c_string(ptx)?, [0u8; 4096]);
        let mut options = [JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE];
        let mut values: [Handle; 2] = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len() - 1)];
        let loaded = checked!(driver, Input, cuModuleLoadDataEx(
            &raw mut driver.module => *mut Handle,
            text.as_ptr() => *const c_char,
            2 => c_uint,
            options.as_mut_ptr() => *mut c_uint,
            values.as_mut_ptr() => *mut Handle
        ));
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        loaded.map(|()| driver).map_err(|error| Error::input(format!("{error}\n{log}")))
    }

    fn outcome(
        &self,
        name: &str,
        kind: ErrorKind,
        status: std::result::Result<c_int, libloading::Error>,
    ) -> Result<()> {
        let status = status.map_err(|_| Error::new(ErrorKind::Unsupported, format!("the driver has no `{name}`")))?;
        if status == 0 {
            return Ok(());
        }
        let mut text: *const c_char = null();
        let described = call!(self.library, cuGetErrorString(status => c_int, &raw mut text => *mut *const c_char));
        // SAFETY: on success the driver gives a static C string.
        let cause = if matches!(described, Ok(0)) { unsafe { CStr::from_ptr(text) } } else { c"unknown error" };
        Err(Error::new(kind, format!("{name}: {} ({status})", cause.to_string_lossy())))
    }

    /// The driver reads as many bytes for each parameter as the kernel declares, so they must be known to be there.
    fn parameter_sizes(&self, function: Handle) -> Result<Vec<usize>> {
        let mut sizes = Vec::new();
        loop {
            let (mut offset, mut size) = (0, 0);
            match call!(self.library, cuFuncGetParamInfo(
                function => Handle, sizes.len() => usize, &raw mut offset => *mut usize, &raw mut size => *mut usize
            )) {
                Ok(INVALID_VALUE) => return Ok(sizes),
                status => self.outcome("cuFuncGetParamInfo", ErrorKind::Unsupported, status)?,
            }
            sizes.push(size);
        }
    }
}

impl Device for Driver {
    fn allocate(&self, size: usize) -> Result<u64> {
        let mut address = 0;
        checked!(self, Unsupported, cuMemAlloc_v2(&raw mut address => *mut u64, size => usize)).map(|()| address)
    }

    fn free(&self, address: u64) {
        // After a fault the context is lost, and its memory with it.
        let _ = call!(self.library, cuMemFree_v2(address => u64));
    }

    fn upload(&self, address: u64, bytes: &[u8]) -> Result<()> {
        checked!(self, Unsupported, cuMemcpyHtoD_v2(address => u64, bytes.as_ptr() => *const u8, bytes.len() => usize))
    }

    fn download(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        checked!(self, Fault, cuMemcpyDtoH_v2(bytes.as_mut_ptr() => *mut u8, address => u64, bytes.len() => usize))
    }

    fn launch(&self, launch: &Launch) -> Result<Duration> {
        let (name, mut function, mut milliseconds) = (c_string(&launch.kernel)?, null_mut(), 0.0);
        let ([start, end], [gx, gy, gz], [bx, by, bz]) = (self.events, launch.grid, launch.block);
        checked!(self, Input, cuModuleGetFunction(
            &raw mut function => *mut Handle, self.module => Handle, name.as_ptr() => *const c_char
        ))?;
        let arguments = launch.arguments_for(&self.parameter_sizes(function)?)?;
        let pointers: Vec<*const u8> = arguments.iter().map(|bytes| bytes.as_ptr()).collect();
        checked!(self, Input, cuFuncSetAttribute(
            function => Handle, MAX_DYNAMIC_SHARED => c_int, launch.dynamic_shared => c_uint
        ))?;
        checked!(self, Fault, cuEventRecord(start => Handle, null_mut() => Handle))?;
        checked!(self, Fault, cuLaunchKernel(
            function => Handle,
            gx => c_uint, gy => c_uint, gz => c_uint,
            bx => c_uint, by => c_uint, bz => c_uint,
            launch.dynamic_shared => c_uint,
            null_mut() => Handle,
            pointers.as_ptr() => *const *const u8,
            null_mut() => *mut Handle
        ))?;
        checked!(self, Fault, cuEventRecord(end => Handle, null_mut() => Handle))?;
        checked!(self, Fault, cuCtxSynchronize())?;
        checked!(self, Fault, cuEventElapsedTime(&raw mut milliseconds => *mut f32, start => Handle, end => Handle))?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1000.0).unwrap_or_default())
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // The last release destroys the context, with the module and the events in it.
        let _ = call!(self.library, cuDevicePrimaryCtxRelease_v2(self.device => c_int));
    }
}
