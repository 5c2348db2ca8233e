//! Generates the C headers, and holds the checked-in ones to them. `scripts/golden` rewrites them.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs;

use shaderlift_host::reflection::*;
use shaderlift_host::{abi, page_table, probe_log, write_log};

use crate::ROOT;

const GENERATED: &str = "Generated from the Rust definitions by scripts/golden. Do not edit.";

const CONVENTIONS: &str =
    "The C API of shaderlift. Link shaderlift_runtime, or one of the two libraries that include it.
 *
 * - A pointer is null or valid, a string ends in a zero byte, and a closed handle is not used. A null where a value is
 *   needed gives INVALID_ARGUMENT, or an empty answer. Closing null does nothing.
 * - Any thread may use any handle, and several at once, until it is closed. A callback runs on the calling thread, must
 *   return normally, and may keep none of its pointers.
 * - What a handle gives out lives until that handle is closed. A handle that could not be made is set to null.
 * - Zero a struct that has a struct_size, and set that to its sizeof.
 * - Structs that reach you by pointer may get more fields at their end, and enums and flags more values.";

fn functions(folder: &str, name: &str, about: &str, include: &str) -> String {
    let mut config = cbindgen::Config {
        language: cbindgen::Language::C,
        header: Some(format!("/* {about}\n *\n * {GENERATED} */")),
        include_guard: Some(format!("{}_H", name.to_uppercase())),
        no_includes: true,
        sys_includes: ["stdbool.h", "stddef.h", "stdint.h"].map(String::from).into(),
        includes: vec![include.into()],
        cpp_compat: true,
        usize_is_size_t: true,
        line_length: 120,
        documentation_style: cbindgen::DocumentationStyle::C99,
        ..Default::default()
    };
    config.export.prefix = Some("Shaderlift".into());
    config.export.include = ["Driver", "Target", "Os", "Topology", "NvnHandles", "Translator"].map(String::from).into();
    config.export.exclude = ["API_VERSION", "PFN_vkGetInstanceProcAddr"].map(String::from).into();
    config.export.rename = foreign_names(folder);
    config.export.renaming_overrides_prefixing = true;
    config.enumeration.rename_variants = cbindgen::RenameRule::QualifiedScreamingSnakeCase;
    if folder == "vulkan" {
        config.sys_includes.push("vulkan/vulkan_core.h".into());
    }
    let builder = cbindgen::Builder::new().with_config(config).with_src(format!("{ROOT}/capi/{folder}/src/lib.rs"));
    let mut header = Vec::new();
    builder.generate().unwrap().write(&mut header);
    String::from_utf8(header).unwrap()
}

/// The names in C of the types that a crate takes from shaderlift.h and from Vulkan.
fn foreign_names(folder: &str) -> HashMap<String, String> {
    let mut names = HashMap::new();
    if folder == "runtime" {
        return names;
    }
    let runtime = functions("runtime", "shaderlift", "", "");
    let words = |text: &str| -> Vec<String> {
        text.split(|it: char| !it.is_alphanumeric() && it != '_').map(String::from).collect()
    };
    for name in words(&runtime) {
        names.extend(name.strip_prefix("Shaderlift").map(|own| (own.to_owned(), name.clone())));
    }
    for file in fs::read_dir(format!("{ROOT}/capi/{folder}/src")).unwrap() {
        let words = words(&fs::read_to_string(file.unwrap().path()).unwrap()).into_iter();
        names.extend(
            words.filter(|name| name.starts_with("Vk") || name.starts_with("PFN_")).map(|name| (name.clone(), name)),
        );
    }
    names
}

fn constants() -> String {
    let mut text = format!(
        "/* The numbers of shaderlift's ABI and reflection. docs/host.md says what each means.\n *\n \
         * {GENERATED} */\n\n#ifndef SHADERLIFT_ABI_H\n#define SHADERLIFT_ABI_H\n"
    );
    let mut group = |prefix: &str, values: Vec<(String, String)>| {
        text.push('\n');
        for (name, value) in values {
            writeln!(text, "#define SHADERLIFT_{prefix}{} {value}", name.to_uppercase()).unwrap();
        }
    };
    macro_rules! numbers {
        ($prefix:literal, $module:path: $($name:ident)*) => {{
            use $module as module;
            group($prefix, vec![$((stringify!($name).into(), format!("{:?}", module::$name))),*]);
        }};
    }
    macro_rules! enums {
        ($($prefix:literal $type:ident)*) => {$(
            group($prefix, $type::ALL.iter().map(|it| (it.name().into(), (*it as u32).to_string())).collect());
        )*};
    }
    macro_rules! flags {
        ($($prefix:literal $type:ident)*) => {$(
            let bit = |(name, flag): (&str, $type)| (name.into(), format!("(1ull << {})", flag.bits().ilog2()));
            group($prefix, $type::all().iter_names().map(bit).collect());
        )*};
    }
    numbers!("", shaderlift_runtime: API_VERSION);
    numbers!("ABI_", abi: VERSION);
    numbers!("", abi: MAX_CONSTANT_SLOTS MAX_STORAGE_SLOTS MAX_SAMPLER_SLOTS MAX_CONSTANT_BYTES
        INDEXED_CONSTANT_ALIGNMENT MIN_STORAGE_BYTES MAX_STORAGE_BYTES USER_WORDS USER_DATA_ADDRESS GLOBAL_DATA_BYTES
        TEXTURE_ID_BITS);
    numbers!("", page_table::layout: PAGE_BYTES);
    numbers!("ROOT_", abi::root: BYTES PAGE_TABLE WRITE_LOG WINDOW_START WINDOW_BYTES SCRATCH Y_DIRECTION
        DRAW_INDEX LOCK GLOBAL_DATA CODE_ADDRESS SAMPLER_BIASES HEAP_BIASES PROBE_LOG DESCRIPTOR_TABLE
        USER_WORDS CONSTANT_SIZES STORAGE_SIZES STORAGE_OFFSETS
        BUFFER_LAYOUTS INDICES ATTRIBUTES FEEDBACK BORDER_COLOURS INDEX_BYTES BASE_VERTEX VERTICES DEPTH_RANGE ALPHA_FAILS
        ALPHA_REFERENCE LOGIC_OP TARGET_SCALE IMAGE_SCALE CUSTOM_BORDERS SCALED_IMAGES TARGET_BITS);
    numbers!("ROW_", abi::row: POSITION POINT_SIZE CLIP_DISTANCES COUNT);
    numbers!("ATTRIBUTE_", abi::attribute: BYTES ADDRESS STRIDE COUNT DIVISOR WIDTHS ENCODING SIGNED SCALED NORMALISED
        FLOAT SWAPPED);
    numbers!("FEEDBACK_", abi::feedback: BYTES ENTRY_BYTES ADDRESS STRIDE CAPACITY COUNTER);
    numbers!("WRITE_LOG_", write_log: BYTES MISSED_LOADS DROPPED_STORES);
    numbers!("DESCRIPTOR_TABLE_", shaderlift_host::descriptors::table: MISSES);
    numbers!("PROBE_LOG_", probe_log::layout: RECORDS RECORD_BYTES);
    let events = [probe_log::Event::Value, probe_log::Event::LoopCap, probe_log::Event::Trap];
    group("EVENT_", events.map(|event| (event.name().into(), (event as u32).to_string())).into());
    numbers!("VULKAN_", abi::vulkan: ENTRY_POINT HEAP_SET MAX_SETS SAMPLER_HEAP_BINDING PUSH_BYTES);
    let most_slots = |&kind: &ImageBinding| (format!("{kind}_image_slots"), abi::max_image_slots(kind).to_string());
    group("MAX_", ImageBinding::ALL.iter().map(most_slots).collect());
    numbers!("METAL_", abi::metal: ENTRY_POINT ROOT_BUFFER CONSTANT_TABLE STORAGE_TABLE IMAGE_TABLE
        SAMPLER_TABLE IMAGE_HEAP SAMPLER_HEAP SHARED_MEMORY FIRST_HOST_BUFFER);
    enums! {
        "STAGE_" Stage "ISA_" Isa "KERNEL_" Kernel "RAW_MEMORY_" RawMemory "SUBGROUP_" SubgroupNeed
        "FACT_" AssumptionKind "SOURCE_" SourceKind "BINDING_" ImageBinding "SHAPE_" ImageShape "CLASS_" NumberClass
        "FORMAT_" ImageFormat "PRIMITIVE_" Primitive "SPACING_" Spacing "RATE_" Rate "FUNCTION_" StagedFunction
    }
    flags! { "FEATURE_" Features "ACCESS_" Access "BUILTIN_" Builtins "FRAGMENT_" FragmentFlags }
    text + "\n#endif\n"
}

#[test]
fn the_headers_are_current() {
    let translation = "Translation on the spot. Link shaderlift_translator, which has all of the other headers too.";
    let vulkan = "Drawing on the game's own Vulkan device. Link shaderlift::vulkan, which has all of shaderlift.h too.";
    for (path, made) in [
        ("runtime/include/shaderlift_abi.h", constants()),
        ("runtime/include/shaderlift.h", functions("runtime", "shaderlift", CONVENTIONS, "shaderlift_abi.h")),
        ("vulkan/include/shaderlift_vulkan.h", functions("vulkan", "shaderlift_vulkan", vulkan, "shaderlift.h")),
        (
            "translator/include/shaderlift_translator.h",
            functions("translator", "shaderlift_translator", translation, "shaderlift.h"),
        ),
    ] {
        let path = format!("{ROOT}/capi/{path}");
        if std::env::var_os("SHADERLIFT_REFRESH_GOLDEN").is_some() {
            fs::write(&path, &made).unwrap();
        }
        assert!(fs::read_to_string(&path).unwrap() == made, "{path} is out of date; run scripts/golden");
    }
}
