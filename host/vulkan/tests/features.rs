//! The map from a reflection's features to Vulkan's.

use shaderlift_host::device::switches_for;
use shaderlift_host::reflection::Features;
use shaderlift_vulkan::FeatureSet;

#[test]
fn every_feature_has_a_meaning() {
    for feature in Features::all() {
        let members = FeatureSet::default().switches(feature).unwrap().len();
        assert_eq!(members, switches_for(feature).unwrap().len(), "{feature:?}");
    }
}
