//! Tests of the `jitra` executable, in one binary because linking is slow.

mod boot_image;
mod differential;
mod installing;
mod jdks;
mod launcher;
mod limits;
mod load;
mod loading;
mod logs;
mod manual;
mod mishaps;
mod opt;
mod platform;
mod programs;
mod report;
mod support;
mod tiers;
