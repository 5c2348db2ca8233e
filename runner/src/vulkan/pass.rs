//! Records a workload as one pass of the runtime, as a game would: its textures, its targets, and its draw or dispatch.

use std::sync::Arc;

use ash::vk;
use shaderlift_host::binder::{GuestImage, GuestSampler};
use shaderlift_host::descriptors;
use shaderlift_host::hazards::Pass;
use shaderlift_host::pipeline::{Linked, Work};
use shaderlift_vulkan::{Attachment, Blend, FixedState, Runtime, Shaders, Targets};

use super::buffer::Buffer;
use super::image::{Target, Texels};
use super::session::Session;
use super::{convert, limits};
use crate::case::Draw;
use crate::error::Result;
use crate::guest::find_texture;
use crate::outcome::{Outcome, empty_probe_log};
use crate::shortcut::CopyDecision;
use crate::workload::{View, Workload};

/// A pass that has begun.
pub(super) struct OpenPass<'s, 'a> {
    session: &'s Session<'a>,
    workload: &'s Workload<'s>,
    textures: Vec<Texels>,
    targets: Vec<Target>,
    probe_log: Buffer,
    plan: Option<CopyDecision>,
}

/// The buffers that will hold a workload's images.
pub(super) struct Downloads {
    targets: Vec<Buffer>,
    textures: Vec<(usize, Buffer)>,
    probe_log: Buffer,
    plan: Option<CopyDecision>,
}

impl<'s, 'a> OpenPass<'s, 'a> {
    pub fn begin(session: &'s Session<'a>, runtime: &mut Runtime, workload: &'s Workload<'s>) -> Result<Self> {
        limits::check(session.device.adapter(), workload)?;
        let textures = give_textures(session, runtime, workload)?;
        give_samplers(runtime, workload);
        let probe_log = session.readable_buffer(&empty_probe_log())?;
        runtime.probe_log = probe_log.address;

        let draw = workload.case.draw.as_ref();
        let targets = draw.iter().flat_map(|draw| draw.targets.iter().map(|it| session.target(it.format, draw)));
        let targets = targets.collect::<Result<Vec<_>>>()?;
        let attachments: Vec<Attachment> = targets.iter().map(Target::attachment).collect();
        let described = draw.map(|draw| {
            let (colours, depth) = attachments.split_at(draw.colour_targets().len());
            Targets {
                area: vk::Extent2D { width: draw.size[0], height: draw.size[1] }.into(),
                layers: 1,
                samples: draw.state.samples,
                colours,
                depth_stencil: depth.first().copied().unwrap_or_default(),
            }
        });
        session.barrier(&[]);
        // SAFETY: the session's command buffer is being recorded, and the session owns the targets.
        unsafe { runtime.begin_pass(session.commands, described.as_ref()) }?;
        Ok(Self { session, workload, textures, targets, probe_log, plan: None })
    }

    pub fn launch(&mut self, runtime: &mut Runtime, linked: &Arc<Linked>) -> shaderlift_vulkan::Result<()> {
        let workload = self.workload;
        workload.with_work(|stages, work| {
            let shaders = Shaders { stages, linked: Some(linked) };
            match (work, &workload.case.draw) {
                (Work::Draw(described), Some(draw)) => {
                    with_fixed_state(draw, |fixed| runtime.draw(shaders, described, fixed))?
                }
                (Work::Dispatch(dispatch), _) => {
                    self.plan = CopyDecision::of(workload, runtime.dispatch(shaders, dispatch)?)
                }
                (Work::Draw(_), None) => {}
            }
            Ok(())
        })
    }

    /// Ends the pass, and the session's recording.
    pub fn end(self, runtime: &mut Runtime) -> Result<(Pass, Downloads)> {
        let session = self.session;
        let pass = runtime.end_pass()?;
        let targets = self.targets.iter().map(|target| session.download(&Texels::Image(target.image)));
        let textures =
            self.workload.writable_textures().map(|index| Ok((index, session.download(&self.textures[index])?)));
        let downloads = Downloads {
            targets: targets.collect::<Result<_>>()?,
            textures: textures.collect::<Result<_>>()?,
            probe_log: self.probe_log,
            plan: self.plan,
        };
        session.finish()?;
        Ok((pass, downloads))
    }
}

impl Downloads {
    pub fn read(self, session: &Session<'_>) -> Outcome {
        Outcome {
            targets: self.targets.iter().map(|buffer| session.read(buffer)).collect(),
            textures: self.textures.iter().map(|(index, buffer)| (*index, session.read(buffer))).collect(),
            probe_log: session.read(&self.probe_log),
            plan: self.plan,
            ..Outcome::default()
        }
    }
}

fn with_fixed_state<T>(draw: &Draw, record: impl FnOnce(&FixedState<'_>) -> T) -> T {
    let product = Blend {
        is_enabled: draw.state.dual_source,
        colour: (vk::BlendFactor::SRC1_COLOR, vk::BlendFactor::ZERO, vk::BlendOp::ADD),
        alpha: (vk::BlendFactor::SRC1_ALPHA, vk::BlendFactor::ZERO, vk::BlendOp::ADD),
        ..Blend::default()
    };
    record(&FixedState {
        depth_test: draw.has_depth().then_some(vk::CompareOp::ALWAYS),
        writes_depth: draw.has_depth(),
        blends: draw.state.dual_source.then_some(product).as_slice(),
        ..FixedState::default()
    })
}

/// Uploads the case's textures, and gives the runtime each under every name that a shader may reach it by.
fn give_textures(session: &Session<'_>, runtime: &mut Runtime, workload: &Workload<'_>) -> Result<Vec<Texels>> {
    let case = workload.case;
    let mut uploaded = Vec::new();
    for (index, texture) in case.textures().iter().enumerate() {
        let named = || workload.named_views.iter().filter(|(name, _)| find_texture(case, name) == Some(index));
        // A view of a copy with other selects is one of the texture itself here.
        let own = |&(_, view): &(GuestImage, View)| {
            if view.texture == index { view } else { View { format: texture.format, ..view } }
        };
        let views: Vec<View> = named().map(own).collect();
        let texels = session.texture(texture, &views)?;
        for &(name, _) in named() {
            let described = match name {
                GuestImage::Descriptor(words) => descriptors::Image::decode(&words),
                GuestImage::Id(_) => None,
            };
            // SAFETY: the session owns the texture, and the runtime forgets it before the next case.
            unsafe { runtime.set_texture(name, Some(texels.describe(texture, &views, described.as_ref()))) };
        }
        uploaded.push(texels);
    }
    Ok(uploaded)
}

/// The runtime reads an S# of a slot by itself, unless the case overrules it.
fn give_samplers(runtime: &mut Runtime, workload: &Workload<'_>) {
    let border = workload.case.draw.as_ref().and_then(|draw| draw.state.border);
    for &(name, sampler) in &workload.named_heap_samplers {
        runtime.set_sampler(name, Some(convert::sampler(sampler, None)));
    }
    for stage in &workload.stages {
        for (&name, &sampler) in stage.sampler_names.iter().zip(&stage.samplers) {
            if border.is_some() || matches!(name, GuestSampler::Id(_)) {
                runtime.set_sampler(name, Some(convert::sampler(sampler, border)));
            }
        }
    }
}
