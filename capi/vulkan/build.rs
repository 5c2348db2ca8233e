//! Names the shared library by its major version, which stays the same for as long as the C API only grows.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("macos" | "ios") => {
            println!("cargo::rustc-link-arg=-Wl,-install_name,@rpath/libshaderlift_vulkan_runtime.2.dylib")
        }
        Ok("linux" | "freebsd") => println!("cargo::rustc-link-arg=-Wl,-soname,libshaderlift_vulkan_runtime.so.2"),
        _ => {}
    }
}
