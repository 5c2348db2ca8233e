//! The targets of a draw, which take what its fragments give.

use crate::case::{Draw, Format};

pub(crate) struct Targets<'a> {
    draw: &'a Draw,
    /// The pixels of each, row 0 first.
    pub pixels: Vec<Vec<u8>>,
}

impl<'a> Targets<'a> {
    pub fn cleared(draw: &'a Draw) -> Self {
        let pixels = draw.targets.iter().map(|target| vec![0; draw.pixels() * target.format.bytes()]).collect();
        Self { draw, pixels }
    }

    /// The pixels of each target, as the mean of these samples.
    pub fn resolve(mut samples: Vec<Self>) -> Vec<Vec<u8>> {
        let mut resolved = samples.remove(0);
        let count = (samples.len() + 1) as f32;
        for (index, target) in resolved.draw.targets.iter().enumerate().filter(|_| !samples.is_empty()) {
            let format = target.format;
            for offset in (0..resolved.pixels[index].len()).step_by(format.bytes()) {
                let decode = |sample: &Self| format.decode(&sample.pixels[index][offset..]);
                let colours: Vec<_> = samples.iter().chain([&resolved]).map(decode).collect();
                let mean = |channel: usize| colours.iter().map(|it| f32::from_bits(it[channel])).sum::<f32>() / count;
                let colour = [0, 1, 2, 3].map(|channel| mean(channel).to_bits());
                format.encode(colour, &mut resolved.pixels[index][offset..]);
            }
        }
        resolved.pixels
    }

    /// What a colour target holds, if it and the pixel exist.
    pub fn colour(&self, target: usize, pixel: [u32; 2]) -> Option<[u32; 4]> {
        let format = self.draw.colour_targets().get(target)?.format;
        let [width, height] = self.draw.size;
        let exists = pixel[0] < width && pixel[1] < height;
        exists.then(|| format.decode(&self.pixels[target][self.offset(format, pixel)..]))
    }

    /// Writes the components in `mask`. `factors` is the second source, which counts if the draw blends with one.
    pub fn write_colour(&mut self, target: usize, pixel: [u32; 2], mask: u32, words: [u32; 4], factors: [u32; 4]) {
        let Some(mut colour) = self.colour(target, pixel) else { return };
        for channel in (0..4).filter(|channel| mask >> channel & 1 != 0) {
            let product = f32::from_bits(words[channel]) * f32::from_bits(factors[channel]);
            colour[channel] = if self.draw.state.dual_source { product.to_bits() } else { words[channel] };
        }
        let format = self.draw.targets[target].format;
        let offset = self.offset(format, pixel);
        format.encode(colour, &mut self.pixels[target][offset..]);
    }

    /// Does nothing if the draw has no depth buffer.
    pub fn write_depth(&mut self, pixel: [u32; 2], depth: f32) {
        let offset = self.offset(Format::DEPTH, pixel);
        if let Some(buffer) = self.pixels.last_mut().filter(|_| self.draw.has_depth()) {
            Format::DEPTH.encode([depth.clamp(0.0, 1.0).to_bits(); 4], &mut buffer[offset..]);
        }
    }

    fn offset(&self, format: Format, [x, y]: [u32; 2]) -> usize {
        (y * self.draw.size[0] + x) as usize * format.bytes()
    }
}
