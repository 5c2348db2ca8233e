//! The Vulkan loader and instance, with the validation layers if they are asked for.

use std::ffi::{CStr, c_void};
use std::sync::{Arc, Mutex, PoisonError};

use ash::{ext, vk};

use crate::{Error, Result};

/// Names the loader library, for one that is not on the system's search path.
pub(crate) const LOADER_VARIABLE: &str = "SHADERLIFT_VULKAN_LOADER";
const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

type ValidationErrors = Mutex<Vec<String>>;

/// A Vulkan 1.3 instance. The loader is found at run time.
pub struct Instance {
    api: ash::Instance,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// Boxed because the messenger holds its address.
    validation_errors: Box<ValidationErrors>,
    is_owned: bool,
    _loader: ash::Entry,
}

impl Instance {
    /// With `validate`, the validation layers are on and [`Self::check_validation`] reports their errors.
    pub fn new(validate: bool) -> Result<Arc<Self>> {
        // SAFETY: loading the Vulkan loader runs only its own initialisers.
        let loader = unsafe {
            match std::env::var_os(LOADER_VARIABLE) {
                Some(path) => ash::Entry::load_from(path),
                None => ash::Entry::load(),
            }
        };
        let loader = loader.map_err(Error::NoLoader)?;

        let application =
            vk::ApplicationInfo::default().application_name(c"shaderlift").api_version(vk::API_VERSION_1_3);
        let layers = [VALIDATION_LAYER.as_ptr()];
        let extensions = [ext::debug_utils::NAME.as_ptr()];
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if validate {
            info = info.enabled_layer_names(&layers).enabled_extension_names(&extensions);
        }
        // SAFETY: `info` and all that it points to outlive the call.
        let api = unsafe { loader.create_instance(&info, None) }.map_err(|why| match why {
            vk::Result::ERROR_LAYER_NOT_PRESENT => Error::NoValidationLayers,
            why => Error::NoDriver(why),
        })?;

        let debug = validate.then(|| ext::debug_utils::Instance::new(&loader, &api));
        let mut instance =
            Self { api, messenger: None, validation_errors: Box::default(), is_owned: true, _loader: loader };
        if let Some(debug) = debug {
            let errors = std::ptr::from_ref::<ValidationErrors>(&instance.validation_errors);
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
                .pfn_user_callback(Some(record_validation_error))
                .user_data(errors.cast_mut().cast());
            // SAFETY: the messenger is destroyed before the list that it points to.
            let messenger = unsafe { debug.create_debug_utils_messenger(&info, None) }?;
            instance.messenger = Some((debug, messenger));
        }
        Ok(Arc::new(instance))
    }

    /// The game's own instance, which stays the game's to destroy. No loader is looked for.
    ///
    /// # Safety
    ///
    /// `handle` must be an instance of Vulkan 1.3 that `get_function` serves, and must outlive the result.
    pub unsafe fn adopt(get_function: vk::PFN_vkGetInstanceProcAddr, handle: vk::Instance) -> Arc<Self> {
        // SAFETY: the caller vouches for the function and the instance.
        let (loader, api) = unsafe {
            let loader = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr: get_function });
            let api = ash::Instance::load(loader.static_fn(), handle);
            (loader, api)
        };
        Arc::new(Self { api, messenger: None, validation_errors: Box::default(), is_owned: false, _loader: loader })
    }

    /// The instance's own functions.
    pub fn api(&self) -> &ash::Instance {
        &self.api
    }

    /// Fails if the validation layers have reported an error since the last call.
    pub fn check_validation(&self) -> Result<()> {
        let errors = std::mem::take(&mut *self.validation_errors.lock().unwrap_or_else(PoisonError::into_inner));
        match errors.first() {
            Some(first) => Err(Error::Validation { count: errors.len(), first: first.clone() }),
            None => Ok(()),
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: each device keeps its instance alive, so none is left.
        unsafe {
            if let Some((debug, messenger)) = &self.messenger {
                debug.destroy_debug_utils_messenger(*messenger, None);
            }
            if self.is_owned {
                self.api.destroy_instance(None);
            }
        }
    }
}

unsafe extern "system" fn record_validation_error(
    _severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _kind: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    errors: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data.
    let message = unsafe { (*data).message_as_c_str() };
    // SAFETY: this is the pointer that `Instance::new` gave the layer.
    let errors = unsafe { &*errors.cast::<ValidationErrors>() };
    let message = message.unwrap_or_default().to_string_lossy().into_owned();
    errors.lock().unwrap_or_else(PoisonError::into_inner).push(message);
    vk::FALSE
}
