//! Adds the alpha test wherever a fragment shader ends. It reads the alpha back from its output.

use spirv::{Capability, Op, SelectionControl, StorageClass};

use super::module::{Id, Instruction, Module};
use crate::abi::{root, vulkan};
use crate::reflection::{NumberClass, Reflection, Stage};

/// The push constants are a block of rows, each of four words.
const ROW_WORDS: u32 = 4;
const ALPHA: u32 = 3;

/// The bit of `ALPHA_FAILS` for each outcome of the comparison. That of a NaN follows them.
const OUTCOMES: [(Op, u32); 3] = [(Op::FOrdLessThan, 1), (Op::FOrdEqual, 2), (Op::FOrdGreaterThan, 4)];
const UNORDERED: u32 = 8;

/// `colour` is the first target's variable. `shader` lists the test's two root words among those that are pushed.
pub(super) fn add(module: &mut Module, colour: Id, shader: &Reflection) -> Option<()> {
    module.require(Capability::DemoteToHelperInvocation);
    let pushed = push_constants(module, shader)?;
    let entry = module.entry()?;
    let mut is_in_entry = false;
    for instruction in std::mem::take(&mut module.code) {
        match instruction.op {
            Op::Function => is_in_entry = instruction.words.get(1) == Some(&entry),
            Op::Return if is_in_entry => {
                let fails = test(module, colour, pushed, shader)?;
                let [failed, merge] = [module.new_id(), module.new_id()];
                module.code.extend([
                    Instruction::new(Op::SelectionMerge, &[merge, SelectionControl::NONE.bits()]),
                    Instruction::new(Op::BranchConditional, &[fails, failed, merge]),
                    Instruction::new(Op::Label, &[failed]),
                    Instruction::new(Op::DemoteToHelperInvocation, &[]),
                    Instruction::new(Op::Branch, &[merge]),
                    Instruction::new(Op::Label, &[merge]),
                ]);
            }
            _ => {}
        }
        module.code.push(instruction);
    }
    Some(())
}

/// The variable of the push constants, which is declared if the shader had none.
fn push_constants(module: &mut Module, shader: &Reflection) -> Option<Id> {
    const CLASS: StorageClass = StorageClass::PushConstant;
    let declared = module.variables(CLASS).next();
    let variable = match declared {
        Some((variable, _)) => variable,
        None => {
            let word = module.number_type(NumberClass::Unsigned);
            let row = module.ty(Op::TypeVector, &[word, ROW_WORDS]);
            let block = module.block(row, vulkan::push_range(Stage::Fragment).step_by(4 * ROW_WORDS as usize));
            let pointer = module.ty(Op::TypePointer, &[CLASS as u32, block]);
            module.add_variable(pointer, CLASS)?
        }
    };
    // A hand patch that starts from this code tells its root words by this name.
    let offsets: String = shader.pushed_words.iter().map(|offset| format!("_{offset}")).collect();
    module.name(variable, &format!("root{offsets}"));
    Some(variable)
}

/// Appends the code that says whether the fragment fails.
fn test(module: &mut Module, colour: Id, pushed: Id, shader: &Reflection) -> Option<Id> {
    let float = module.number_type(NumberClass::Float);
    let word = module.number_type(NumberClass::Unsigned);
    let boolean = module.ty(Op::TypeBool, &[]);
    let mut root_word = |offset: u32| {
        let index = shader.pushed_words.iter().position(|&own| own == offset)? as u32;
        Some(load(module, StorageClass::PushConstant, word, pushed, &[index / ROW_WORDS, index % ROW_WORDS]))
    };
    let reference = root_word(root::ALPHA_REFERENCE)?;
    let failing = root_word(root::ALPHA_FAILS)?;
    let reference = module.push(Op::Bitcast, float, &[reference]);

    let number = module.number_type(shader.outputs.first()?.class);
    let mut alpha = load(module, StorageClass::Output, number, colour, &[ALPHA]);
    if number != float {
        alpha = module.push(Op::Bitcast, float, &[alpha]);
    }
    let mut outcome = module.word(UNORDERED);
    for (comparison, bit) in OUTCOMES {
        let holds = module.push(comparison, boolean, &[alpha, reference]);
        let bit = module.word(bit);
        outcome = module.push(Op::Select, word, &[holds, bit, outcome]);
    }
    let failure = module.push(Op::BitwiseAnd, word, &[failing, outcome]);
    let zero = module.word(0);
    Some(module.push(Op::INotEqual, boolean, &[failure, zero]))
}

/// Appends a load of the part of a variable that `path` leads to.
fn load(module: &mut Module, class: StorageClass, ty: Id, variable: Id, path: &[u32]) -> Id {
    let pointer_type = module.ty(Op::TypePointer, &[class as u32, ty]);
    let operands: Vec<Id> = [variable].into_iter().chain(path.iter().map(|&index| module.word(index))).collect();
    let pointer = module.push(Op::AccessChain, pointer_type, &operands);
    module.push(Op::Load, ty, &[pointer])
}
