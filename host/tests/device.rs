//! What a description lets shaders use.

use shaderlift_host::device::{DeviceDescription, Shortfall};
use shaderlift_host::reflection::Features;
use shaderlift_host::{Isa, Reflection, Stage};

const HALVES: &str = "shaderFloat16=1 shaderRoundingModeRTEFloat16=1 shaderRoundingModeRTEFloat32=1";

fn device(values: &str) -> DeviceDescription {
    let mut description = DeviceDescription::default();
    for (name, value) in values.split_whitespace().map(|item| item.split_once('=').unwrap()) {
        assert!(description.set(name, value.parse().unwrap()), "{name}");
    }
    description
}

fn admit(device: &DeviceDescription, features: Features) -> Result<(), Shortfall> {
    let mut reflection = Reflection::new(Stage::Compute, Isa::Sm53);
    reflection.needs.features = features;
    device.admit(&reflection)
}

#[test]
fn a_device_that_ties_its_widths_refuses_modes_that_differ() {
    let modes = format!("{HALVES} shaderDenormPreserveFloat16=1 shaderDenormFlushToZeroFloat32=1");
    let mixed = Features::FLOAT16 | Features::FLOAT16_DENORMALS | Features::FLUSH_TO_ZERO;
    let tied = device(&format!("{modes} denormBehaviorIndependence=2"));
    assert_eq!(admit(&device(&modes), mixed), Ok(()));
    assert_eq!(admit(&tied, mixed), Err(Shortfall::Features(mixed - Features::FLOAT16)));
    assert_eq!(admit(&tied, Features::FLUSH_TO_ZERO), Ok(()));
}

#[test]
fn code_that_relies_on_one_drivers_habits_is_refused_by_another() {
    let habits = Features::FLUSHED_OPERANDS | Features::UNASKED_FLOAT64_DENORMALS;
    assert_eq!(admit(&device("driverID=4"), habits), Ok(()));
    assert_eq!(admit(&device("driverID=13"), habits), Err(Shortfall::Features(habits)));
}

#[test]
fn a_restricted_device_has_the_lesser_of_each_value_and_its_own_lanes() {
    let own = device("shaderInt8=1 shaderInt16=1 maxBoundDescriptorSets=8 maxPerStageResources=9 maxSubgroupSize=8");
    let other = device("shaderInt8=1 shaderInt64=1 maxBoundDescriptorSets=4 maxUniformBufferRange=5 maxSubgroupSize=4");
    let both = "shaderInt8=1 maxBoundDescriptorSets=4 maxPerStageResources=9 maxUniformBufferRange=5 maxSubgroupSize=8";
    assert_eq!(own.restricted_to(&other), device(both));
}
