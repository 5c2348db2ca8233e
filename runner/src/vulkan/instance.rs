//! The Vulkan loader and instance, with the validation layers if they are asked for.

use std::ffi::{CStr, c_void};
use std::sync::{Mutex, PoisonError};

use ash::{ext, vk};

use crate::error::{Error, Result};

/// Names the loader library, for one that is not on the system's search path.
const LOADER_VARIABLE: &str = "SHADERLIFT_VULKAN_LOADER";
const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

type Findings = Mutex<Vec<String>>;

pub(super) struct Instance {
    pub api: ash::Instance,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// Boxed because the messenger holds its address.
    findings: Box<Findings>,
    _loader: ash::Entry,
}

impl Instance {
    pub fn new(validate: bool) -> Result<Self> {
        // SAFETY: loading the Vulkan loader runs only its own initialisers.
        let loader = unsafe {
            std::env::var_os(LOADER_VARIABLE).map_or_else(|| ash::Entry::load(), |path| ash::Entry::load_from(path))
        };
        let loader = loader
            .map_err(|why| Error::Failed(format!("no Vulkan loader ({why}); install one, or set {LOADER_VARIABLE}")))?;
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
            vk::Result::ERROR_LAYER_NOT_PRESENT => {
                Error::Failed("the Vulkan validation layers are not installed".into())
            }
            why => Error::Failed(format!("no Vulkan driver ({why:?})")),
        })?;
        let debug = validate.then(|| ext::debug_utils::Instance::new(&loader, &api));
        let mut instance = Self { api, messenger: None, findings: Box::default(), _loader: loader };
        if let Some(debug) = debug {
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
                .pfn_user_callback(Some(record_finding))
                .user_data(std::ptr::from_ref::<Findings>(&instance.findings).cast_mut().cast());
            // SAFETY: the messenger is destroyed before the findings that it points to.
            let messenger = unsafe { debug.create_debug_utils_messenger(&info, None) }?;
            instance.messenger = Some((debug, messenger));
        }
        Ok(instance)
    }

    /// Fails if the validation layers reported an error since the last call.
    pub fn check_findings(&self) -> Result<()> {
        let findings = std::mem::take(&mut *self.findings.lock().unwrap_or_else(PoisonError::into_inner));
        match findings.first() {
            Some(first) => Err(Error::Failed(format!("{} validation errors, the first: {first}", findings.len()))),
            None => Ok(()),
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: each device holds the instance alive, so none is left.
        unsafe {
            if let Some((debug, messenger)) = &self.messenger {
                debug.destroy_debug_utils_messenger(*messenger, None);
            }
            self.api.destroy_instance(None);
        }
    }
}

unsafe extern "system" fn record_finding(
    _severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _kind: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    findings: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and the pointer that `Instance::new` gave it.
    let (message, findings) = unsafe { ((*data).message_as_c_str(), &*findings.cast::<Findings>()) };
    let message = message.unwrap_or_default().to_string_lossy().into_owned();
    findings.lock().unwrap_or_else(PoisonError::into_inner).push(message);
    vk::FALSE
}

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Self {
        Self::Failed(format!("Vulkan returned {result:?}"))
    }
}
