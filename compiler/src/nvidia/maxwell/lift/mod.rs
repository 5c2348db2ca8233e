//! Lifts the instructions that only Maxwell has, or that mean something else there.

mod bits;
mod flags;
mod integer;
mod texture;
mod video;
mod xmad;

use shaderlift_ir::Type;

use crate::nvidia::encoding::{Field, Instruction, Opcode, Src};
use crate::nvidia::lift::{Lifted, Lifter};

impl Lifter<'_> {
    pub(crate) fn execute_maxwell(&mut self, i: &Instruction) -> Lifted {
        use Opcode::*;
        match i.opcode() {
            Iadd | Iscadd => self.add_with_flags(i),
            Iadd3 => self.add_three_with_flags(i),
            Lea => return self.effective_address_with_flags(i),
            Imul | Imad => self.multiply_with_flags(i),
            Xmad => self.multiply_halves(i),
            Imnmx => self.extreme_with_flags(i),
            Iset | Isetp => self.compare_with_flags(i),
            Icmp | Fcmp => self.compare_and_select(i),
            I2i => return self.integer_to_integer(i),
            Lop | Lop3 => self.logic(i),
            Shl | Shr => return self.plain_shift(i),
            Shf => return self.maxwell_funnel_shift(i),
            Bfe => self.extract_bits(i),
            Bfi => self.insert_bits(i),
            Vadd | Vabsdiff | Vmnmx | Vset | Vsetp | Vshl | Vshr => self.video(i),
            Vmad => self.video_multiply(i),
            Pset | Psetp => {
                let first = self.predicate(i, Field::PredA);
                let second = self.predicate(i, Field::PredB);
                self.set_comparison(i, self.combine(i.get(Field::Combine2), first, second));
            }
            Cset | Csetp => self.set_comparison(i, self.test_flags(i.get(Field::Condition))),
            // It prepares an operand for MUFU, which is given the operand itself instead.
            Rro => {
                let value = self.float(i, Src::B, Type::F32);
                self.set_result(i, value);
            }
            Texs | Tlds | Tld4s => return self.short_texture(i),
            Isberd => return self.vertex_handle(i),
            Sam => self.wake_quad(),
            Ram => self.restore_quad(),
            // The walk has followed the tokens. The rest are hints for caches and for the clipper.
            Ssy | Pbk | Pcnt | Pret | Pexit | Plongjmp | Cctll | Cctlt | VoteVtg => {}
            _ => return Err("this instruction is not supported"),
        }
        Ok(())
    }
}
