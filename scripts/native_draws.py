"""Compiles the GLSL of an RDNA2 engine draw to SPIR-V with the bindings of its translation, for `shaderlift bench`.

The guest code came from RADV, so its descriptors lie as RADV lays out the source's sets. The result is checked by drawing
the case's own picture with it.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

# RADV gives each combined image sampler this many bytes of its set, and puts the sampler at this offset in them.
COMBINED_BYTES = 96
SAMPLER_OFFSET = 80
STAGE_SETS = {"vertex": 1, "fragment": 2}
SOURCES = {"vertex": "source.vert", "fragment": "source.frag"}

# A case has no attributes, because its guest code fetches them. So the source does too.
ATTRIBUTE = "layout(location=0) in vec4 position;"
FETCH = "layout(set=2, binding=0) readonly buffer Places { vec4 places[]; };\n#define position places[gl_VertexIndex]"

Reflection = dict[str, Any]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def descriptor_offsets(source: str) -> dict[str, int]:
    """The place of each texture in its set, by the name that spirv-opt gives it."""
    declared = re.findall(r"layout\(set=1, binding=(\d+)\) uniform \w*sampler\w+ (\w+)(?:\[(\d+)\])?;", source)
    names: list[str] = []
    for _, name, count in sorted(declared, key=lambda it: int(it[0])):
        names += [f"{name}_{index}_" for index in range(int(count))] if count else [name]
    return {name: COMBINED_BYTES * index for index, name in enumerate(names)}


def binding_of(reflection: Reflection, descriptor: str, slot: int) -> int:
    wanted = (descriptor, slot)
    return next(int(it["binding"]) for it in reflection["vulkan_bindings"] if (it["descriptor"], it["slot"]) == wanted)


def slot_at(slots: list[Reflection], offset: int) -> int:
    """The slot whose path ends at an offset. A texture that is only fetched has no sampler, and any will do for it."""
    return next((index for index, slot in enumerate(slots) if slot["source"]["operands"][3] == offset), 0)


def bindings_of(text: str, source: str, reflection: Reflection) -> dict[str, int]:
    """The translation's binding for each variable of a disassembled module."""
    bindings: dict[str, int] = {}
    for name, offset in descriptor_offsets(source).items():
        if f"%{name}_image " in text:
            bindings[f"{name}_image"] = binding_of(reflection, "sampled_image", slot_at(reflection["images"], offset))
            sampler = slot_at(reflection["samplers"], offset + SAMPLER_OFFSET)
            bindings[f"{name}_sampler"] = binding_of(reflection, "sampler", sampler)
    for variable in re.findall(r"%(\w+) = OpVariable \S+ StorageBuffer", text):
        bindings[variable] = binding_of(reflection, "storage_buffer", 0)

    def last_offset(block: tuple[str, str]) -> int:
        return max(map(int, re.findall(rf"OpMemberDecorate %{block[1]} \d+ Offset (\d+)", text)))

    # The blocks of a shader differ much in size, so the largest goes with the slot that reaches furthest.
    blocks = sorted(re.findall(r"%(\w+) = OpVariable %_ptr_Uniform_(\w+) Uniform", text), key=last_offset)
    slots = sorted(range(len(reflection["constants"])), key=lambda slot: reflection["constants"][slot]["extent"])
    for (variable, _), slot in zip(reversed(blocks), reversed(slots), strict=False):
        bindings[variable] = binding_of(reflection, "uniform_buffer", slot)
    return bindings


def compile_stage(source: str, stage: str, reflection: Reflection, module: Path) -> None:
    glsl = module.with_name(SOURCES[stage])
    glsl.write_text(source.replace(ATTRIBUTE, FETCH))
    output_of("glslang", "-V", "-R", "--auto-map-bindings", "--target-env", "vulkan1.3", glsl, "-o", module)
    splitting = ["--descriptor-array-scalar-replacement", "--split-combined-image-sampler"]
    output_of("spirv-opt", "-O", *splitting, "-O", module, "-o", module)

    text = output_of("spirv-dis", module)
    bindings = bindings_of(text, source, reflection)
    text = re.sub(r"%(\w+) Binding \d+", lambda found: f"%{found[1]} Binding {bindings[found[1]]}", text)
    listing = module.with_suffix(".spvasm")
    listing.write_text(re.sub(r"DescriptorSet \d+", f"DescriptorSet {STAGE_SETS[stage]}", text))
    output_of("spirv-as", "--target-env", "vulkan1.3", listing, "-o", module)


def build(shaderlift: str, case: Path, folder: Path) -> None:
    """Writes `native-I.spv` into a new folder for each program I. Raises an error unless they draw the case's picture."""
    patches = folder / "patches"
    patches.mkdir(parents=True)
    programs = json.loads((case / "case.json").read_text())["programs"]
    for index, program in enumerate(programs):
        stage: str = program["stage"]
        code = Path(shutil.copy(case / program["file"], folder))
        code.with_suffix(".json").write_text(json.dumps({"isa": "rdna2", **program}))
        translated = json.loads(output_of(shaderlift, "translate", code, "-o", code.with_suffix(".spv"), "--json"))
        module = folder / f"native-{index}.spv"
        compile_stage((case / SOURCES[stage]).read_text(), stage, translated["reflection"], module)
        shutil.copy(module, patches / f"{translated['key']}.spv")
    output_of(shaderlift, "run", case, "--set", f"patches={patches}")
