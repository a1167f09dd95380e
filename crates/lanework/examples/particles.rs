//! A cloud of particles that collapses under its own gravity. `LANEWORK_DEVICE` chooses where.
//!
//! The particles are a buffer of structs. Each field lies in a plane of its own, so a kernel moves only those that it
//! uses.

use std::time::Instant;

use lanework::Vec3;
use lanework::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Data)]
struct Particle {
    position: Vec3,
    velocity: Vec3,
    mass: f32,
}

#[derive(Clone, Copy, Data)]
struct Physics {
    time_step: f32,
    /// The distance within which gravity stops growing.
    softening: f32,
}

const PHYSICS: Physics = Physics {
    time_step: 0.005,
    softening: 0.05,
};

#[device]
impl Physics {
    /// The acceleration at a place.
    fn gravity(self, place: Vec3, cloud: &[Particle]) -> Vec3 {
        cloud.iter().fold(Vec3::splat(0.0), |pull, other| {
            let offset = other.position - place;
            let square = offset.length_squared() + self.softening * self.softening;
            pull + offset * (other.mass / (square * square.sqrt()))
        })
    }
}

/// Changes each velocity. Items read all the positions, which nothing writes meanwhile.
#[kernel]
fn kick(at: Item, cloud: &mut [Particle], physics: Physics) {
    let pull = physics.gravity(cloud[at].position, cloud);
    cloud[at].velocity += pull * physics.time_step;
}

#[kernel]
fn drift(at: Item, cloud: &mut [Particle], physics: Physics) {
    let particle = &mut cloud[at];
    particle.position += particle.velocity * physics.time_step;
}

/// A turning ball of mass 1, filled along a spiral.
fn cloud(count: usize) -> Vec<Particle> {
    let particle = |number: usize| {
        let [depth, turn, height] = [0.819_172_5, 0.671_043_6, 0.549_700_5]
            .map(|step: f64| (step * (number + 1) as f64).fract() as f32);
        let ((sine, cosine), z) = ((turn * std::f32::consts::TAU).sin_cos(), 2.0 * height - 1.0);
        let ring = (1.0 - z * z).sqrt();
        let position = Vec3::new(ring * cosine, ring * sine, z) * depth.cbrt();
        Particle {
            position,
            velocity: Vec3::new(0.0, 0.0, 0.5).cross(position),
            mass: 1.0 / count as f32,
        }
    };
    (0..count).map(particle).collect()
}

fn advance(cloud: &mut Buffer<Particle>, steps: usize) -> lanework::Result<()> {
    for _ in 0..steps {
        kick(cloud, PHYSICS).launch_over_output()?;
        drift(cloud, PHYSICS).launch_over_output()?;
    }
    Ok(())
}

fn main() -> lanework::Result<()> {
    let device = lanework::device()?;
    println!("device: {device}");

    let (mut cloud, start) = (device.upload(&cloud(1024))?, Instant::now());
    println!(" time  mean radius  angular momentum");
    for round in 0..=5 {
        let particles = cloud.to_vec()?;
        let radius: f32 = particles.iter().map(|p| p.mass * p.position.length()).sum();
        let spin: f32 = particles
            .iter()
            .map(|p| p.mass * p.position.cross(p.velocity).z)
            .sum();
        println!(
            "{:5.2}  {radius:11.4}  {spin:16.4}",
            round as f32 * 40.0 * PHYSICS.time_step
        );
        if round < 5 {
            advance(&mut cloud, 40)?;
        }
    }
    println!(
        "200 steps of {} particles in {:.2?}",
        cloud.len(),
        start.elapsed()
    );
    Ok(())
}

#[test]
fn every_device_moves_the_particles_as_plain_rust_does() -> lanework::Result<()> {
    let (first, steps) = (cloud(37), 10);
    let mut want = first.clone();
    for _ in 0..steps {
        let before = want.clone();
        for particle in &mut want {
            particle.velocity += PHYSICS.gravity(particle.position, &before) * PHYSICS.time_step;
            particle.position += particle.velocity * PHYSICS.time_step;
        }
    }
    let report = lanework::devices();
    assert!(report.working().count() > 0);
    for (name, device) in report.working() {
        let mut cloud = device.upload(&first)?;
        advance(&mut cloud, steps)?;
        let allowed = if device.info().strict_floats {
            0.0
        } else {
            1e-5
        };
        for (got, want) in cloud.to_vec()?.iter().zip(&want) {
            let error = got.position.distance(want.position) + got.velocity.distance(want.velocity);
            assert!(
                error <= allowed && got.mass == want.mass,
                "on {name}: {got:?}, not {want:?}"
            );
        }
    }
    Ok(())
}
