//! The edits of MSL text.
//!
//! The translator writes one statement or declaration a line, and gives attributes, targets and textures fixed names.
//! A retyped one gets a new declaration, and a cast wherever numbers leave or enter it:
//!
//! ```text
//! texture2d<float> t0;              =>    texture2d<uint> t0;
//! float4 v3 = t0.read(v1, 0u);            float4 v3 = as_type<float4>(t0.read(v1, 0u));
//! ```

use super::shape::Reshaping;
use super::{Edits, Retyping};
use crate::abi::{metal, root};
use crate::reflection::{ImageShape, NumberClass, Reflection};
use crate::variants::link::each_location;

const COMPONENTS: [char; 4] = ['x', 'y', 'z', 'w'];

/// `edited` is the reflection of the result.
pub(super) fn edit(edits: &Edits, edited: &Reflection, code: &[u8]) -> Option<Vec<u8>> {
    let mut source = Source { lines: std::str::from_utf8(code).ok()?.split('\n').map(String::from).collect() };
    for retyping in &edits.attributes {
        source.retype_attribute(retyping)?;
    }
    for retyping in &edits.targets {
        source.retype_target(retyping)?;
    }
    for retyping in &edits.texels {
        source.retype_texture(retyping)?;
    }
    for reshaping in &edits.shapes {
        source.reshape_texture(reshaping)?;
    }
    for location in each_location(edits.padded) {
        source.pad(location)?;
    }
    if edits.alpha_test {
        source.add_alpha_test(edited.outputs.first()?.class)?;
    }
    if edits.dual_source {
        for index in 0..2 {
            source.replace_member("Out", &format!("[[color({index})]]"), &format!("[[color(0), index({index})]]"))?;
        }
    }
    Some(source.lines.join("\n").into())
}

fn scalar(class: NumberClass) -> &'static str {
    match class {
        NumberClass::Float => "float",
        NumberClass::Signed => "int",
        NumberClass::Unsigned => "uint",
    }
}

/// The start of the type of a texture. A 1D one is a 2D one of one row.
fn texture_type(shape: ImageShape) -> &'static str {
    use ImageShape::*;
    match shape {
        D1 | D2 => "texture2d<",
        D1Array | D2Array => "texture2d_array<",
        D3 => "texture3d<",
        Cube => "texturecube<",
        CubeArray => "texturecube_array<",
        Buffer => "texture_buffer<",
        D2Multisample => "texture2d_ms<",
        D2MultisampleArray => "texture2d_ms_array<",
    }
}

/// The four words of a query of a texture's size: its sides, its layers if it has any, and zeros.
fn size_queries(texture: &str, shape: ImageShape, level: &str) -> String {
    let level = if shape.has_levels() { level } else { "" };
    let sides = ["width", "height", "depth"].into_iter().take(shape.sides());
    let mut words: Vec<String> = sides.map(|side| format!("{texture}.get_{side}({level})")).collect();
    words.extend(shape.is_arrayed().then(|| format!("{texture}.get_array_size()")));
    words.resize(4, "0u".into());
    words.join(", ")
}

struct Source {
    lines: Vec<String>,
}

impl Source {
    /// The lines that declare the members of a struct.
    fn members(&self, name: &str) -> Option<std::ops::Range<usize>> {
        let head = format!("struct {name} {{");
        let first = self.lines.iter().position(|line| *line == head)? + 1;
        Some(first..first + self.lines[first..].iter().position(|line| line == "};")?)
    }

    fn replace_member(&mut self, name: &str, old: &str, new: &str) -> Option<()> {
        let members = self.members(name)?;
        let member = self.lines[members].iter_mut().find(|line| line.contains(old))?;
        *member = member.replace(old, new);
        Some(())
    }

    /// Changes the type of the vector at a location, in the struct of the inputs or of the outputs.
    fn redeclare(&mut self, name: &str, &Retyping { subject, from, to }: &Retyping) -> Option<()> {
        let [old, new] = [from, to].map(|class| format!("\t{}4 v{subject} ", scalar(class)));
        self.replace_member(name, &old, &new)
    }

    /// The lines that are neither comments nor directives, either of which may hold guest instructions as text.
    fn statements(&mut self) -> impl Iterator<Item = &mut String> {
        self.lines.iter_mut().filter(|line| !line.trim_start().starts_with(['/', '#']))
    }

    fn retype_attribute(&mut self, retyping: &Retyping) -> Option<()> {
        self.redeclare("In", retyping)?;
        let name = format!("in.v{}.", retyping.subject);
        for line in self.statements() {
            for start in occurrences(line, &name) {
                // The component's letter follows the name.
                cast(line, start..start + name.len() + 1, scalar(retyping.from))?;
            }
        }
        Some(())
    }

    fn retype_target(&mut self, retyping: &Retyping) -> Option<()> {
        const ASSIGN: &str = " = ";
        self.redeclare("Out", retyping)?;
        let name = format!("out.v{}.", retyping.subject);
        for line in self.statements().filter(|line| line.trim_start().starts_with(&name)) {
            let value = line.find(ASSIGN)? + ASSIGN.len()..line.find(';')?;
            cast(line, value, scalar(retyping.to))?;
        }
        Some(())
    }

    /// Replaces `old` by `new` in the type of a slot's texture, and returns the texture's name.
    fn redeclare_texture(&mut self, slot: u32, old: &str, new: &str) -> Option<String> {
        // The struct has a member for each slot, and each function that uses one has a variable of the same name.
        let member = self.members("Images")?.nth(slot as usize)?;
        let declared = self.lines[member].strip_suffix(';').filter(|declared| declared.contains(old))?.to_owned();
        for line in &mut self.lines {
            if line.strip_prefix(&declared).is_some_and(|rest| rest.starts_with([';', ' '])) {
                *line = line.replacen(old, new, 1);
            }
        }
        declared.rsplit(' ').next().map(String::from)
    }

    fn reshape_texture(&mut self, reshaping: &Reshaping) -> Option<()> {
        let shape = reshaping.to;
        let name = self.redeclare_texture(reshaping.slot, texture_type(reshaping.from), texture_type(shape))?;
        let sizes = format!("uint4({name}.get_width(");
        let fetch = format!("{name}.read(");
        for line in self.statements() {
            for start in occurrences(line, &sizes) {
                let level = &line[start + sizes.len()..end_of_operand(line, start + sizes.len(), ')')?];
                let queries = size_queries(&name, shape, level);
                let arguments = start + "uint4(".len();
                line.replace_range(arguments..end_of_operand(line, arguments, ')')?, &queries);
            }
            for (has, query) in
                [(shape.has_levels(), "get_num_mip_levels"), (shape.is_multisampled(), "get_num_samples")]
            {
                let call = format!("{name}.{query}()");
                for start in occurrences(line, &call).into_iter().filter(|_| !has) {
                    line.replace_range(start..start + call.len(), "1u");
                }
            }
            for start in occurrences(line, &fetch) {
                reshaping.keeps_fetches().then_some(())?;
                let x = start + fetch.len()..end_of_operand(line, start + fetch.len(), ')')?;
                line.replace_range(x.clone(), &format!("uint2({}, 0u), 0u", &line[x]));
            }
        }
        Some(())
    }

    fn retype_texture(&mut self, &Retyping { subject, from, to }: &Retyping) -> Option<()> {
        let [old, new] = [from, to].map(|class| format!("<{}", scalar(class)));
        let name = self.redeclare_texture(subject, &old, &new)?;
        let [old_texel, new_texel] = [from, to].map(|class| format!("{}4", scalar(class)));
        for line in self.statements() {
            for method in ["sample", "gather", "read", "write"] {
                let call = format!("{name}.{method}(");
                for start in occurrences(line, &call) {
                    let arguments = start + call.len();
                    if method == "write" {
                        cast(line, arguments..end_of_operand(line, arguments, ',')?, &new_texel)?;
                    } else {
                        cast(line, start..end_of_operand(line, arguments, ')')? + 1, &old_texel)?;
                    }
                }
            }
        }
        Some(())
    }

    /// Declares each component that an output location lacks. The outputs start as zeros, so only w needs a default.
    fn pad(&mut self, location: u32) -> Option<()> {
        for (number, letter) in COMPONENTS.into_iter().enumerate() {
            let members = self.members("Out")?;
            let member = format!("\tfloat v{location}{letter} [[user(locn{location}_{number})]];");
            if self.lines[members.clone()].contains(&member) {
                continue;
            }
            self.lines.insert(members.end, member);
            if letter == 'w' {
                self.add_default(format!("\tout.v{location}w = 1.0f;"))?;
            }
        }
        Some(())
    }

    /// Adds a statement right after the outputs are declared.
    fn add_default(&mut self, statement: String) -> Option<()> {
        let declaration = self.lines.iter().position(|line| line == "\tOut out = {};")?;
        self.lines.insert(declaration + 1, statement);
        Some(())
    }

    /// Adds the test wherever the function ends. `class` is that of the first target.
    fn add_alpha_test(&mut self, class: NumberClass) -> Option<()> {
        let root = format!("constant uint* root [[buffer({})]]", metal::ROOT_BUFFER);
        if !self.lines.iter().any(|line| line.contains(&root)) {
            let head = format!("fragment Out {}(", metal::ENTRY_POINT);
            let line = self.lines.iter_mut().find(|line| line.starts_with(&head))?;
            let separator = if line.ends_with(')') { "" } else { "," };
            line.insert_str(head.len(), &format!("\n\t{root}{separator}"));
        }
        self.add_default(format!("\tout.v0.w = as_type<{}>(1.0f);", scalar(class)))?;

        let test = [
            "float alpha = as_type<float>(out.v0.w);".into(),
            format!("float reference = as_type<float>(root[{}]);", root::ALPHA_REFERENCE / 4),
            "uint outcome = alpha < reference ? 1u : alpha == reference ? 2u : alpha > reference ? 4u : 8u;".into(),
            format!("if ((root[{}] & outcome) != 0u) discard_fragment();", root::ALPHA_FAILS / 4),
        ];
        let mut exits = 0;
        for line in &mut self.lines {
            if let Some(indent) = line.strip_suffix("return out;").filter(|indent| indent.trim().is_empty()) {
                let body: String = test.iter().map(|statement| format!("{indent}\t{statement}\n")).collect();
                *line = format!("{indent}{{\n{body}{indent}}}\n{line}");
                exits += 1;
            }
        }
        (exits > 0).then_some(())
    }
}

/// Where a name starts in a line. The last comes first, so that an edit of one does not move the others.
fn occurrences(line: &str, name: &str) -> Vec<usize> {
    let continues_name = |before: char| before.is_ascii_alphanumeric() || matches!(before, '_' | '.');
    line.rmatch_indices(name)
        .map(|(start, _)| start)
        .filter(|&start| !line[..start].ends_with(continues_name))
        .collect()
}

/// The place of the first `end`, from `start` on, that is outside any parentheses which open there.
fn end_of_operand(line: &str, start: usize, end: char) -> Option<usize> {
    let mut depth = 0u32;
    for (offset, character) in line.get(start..)?.char_indices() {
        match character {
            _ if depth == 0 && character == end => return Some(start + offset),
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

/// Wraps a part of a line in a cast that keeps its bits.
fn cast(line: &mut String, operand: std::ops::Range<usize>, ty: &str) -> Option<()> {
    let wrapped = format!("as_type<{ty}>({})", line.get(operand.clone())?);
    line.replace_range(operand, &wrapped);
    Some(())
}
