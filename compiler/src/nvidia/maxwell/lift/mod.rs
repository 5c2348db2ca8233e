//! Lifts the instructions that only Maxwell has, or that mean something else there.

mod bits;
mod integer;
mod texture;
mod video;
mod xmad;

use shaderlift_ir::Type;

use crate::Error;
use crate::nvidia::encoding::{Field, Instruction, Opcode, Src};
use crate::nvidia::lift::{LiftResult, Lifter};

impl Lifter<'_> {
    pub(crate) fn lift_maxwell(&mut self, inst: &Instruction) -> LiftResult {
        use Opcode::*;
        match inst.opcode() {
            Iadd | Iscadd => self.add_with_flags(inst),
            Iadd3 => self.add_three_with_flags(inst),
            Lea => self.effective_address_with_flags(inst),
            Imul | Imad => self.multiply_with_flags(inst),
            Xmad => self.multiply_halves(inst),
            Imnmx => self.min_max_with_flags(inst),
            Iset | Isetp => self.compare_with_flags(inst),
            Icmp | Fcmp => self.compare_and_select(inst),
            I2i => return self.integer_to_integer(inst),
            Lop | Lop3 => self.logic(inst),
            Shl | Shr => return self.plain_shift(inst),
            Shf => return self.maxwell_funnel_shift(inst),
            Bfe => self.extract_bits(inst),
            Bfi => self.insert_bits(inst),
            Vadd | Vabsdiff | Vmnmx | Vset | Vsetp | Vshl | Vshr => self.video(inst),
            Vmad => self.video_multiply(inst),
            Pset | Psetp => {
                let first = self.predicate(inst, Field::PredA);
                let second = self.predicate(inst, Field::PredB);
                self.set_comparison(inst, self.combine(inst.choice(Field::Combine2), first, second));
            }
            Cset | Csetp => self.set_comparison(inst, self.test_flags(inst.choice(Field::Condition))),
            // RRO reduces the range of MUFU's operand. The host's functions do that themselves.
            Rro => {
                let value = self.float_source(inst, Src::B, Type::F32);
                self.set_result(inst, value);
            }
            Texs | Tlds | Tld4s => return self.short_texture(inst),
            Isberd => return self.vertex_handle(inst),
            Sam => self.wake_quad(),
            Ram => self.restore_quad(),
            // The walk has followed the tokens. The rest are hints for caches and for the clipper.
            Ssy | Pbk | Pcnt | Pret | Pexit | Plongjmp | Cctll | Cctlt | VoteVtg => {}
            _ => return Err(Error::unsupported("this instruction is not supported")),
        }
        Ok(())
    }
}
