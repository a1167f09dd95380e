//! Traces light through a scene of spheres, and writes a PNG: `path_tracer [FILE]`.
//!
//! `LANEWORK_DEVICE` chooses where. Each item follows the paths of one pixel.

use std::error::Error;
use std::fs::File;
use std::io::BufWriter;
use std::time::Instant;

use lanework::Vec3;
use lanework::prelude::*;

/// The most surfaces that a path meets.
const BOUNCES: u32 = 12;

/// How far a ray must go before it can hit anything, so that it leaves the surface where it starts.
const NEAR: f32 = 1e-3;

#[derive(Clone, Copy, Data)]
struct Ray {
    origin: Vec3,
    /// Of length 1.
    direction: Vec3,
}

/// Something that a ray can hit.
#[device]
trait Surface {
    /// How far the ray goes until it does.
    fn distance(&self, ray: Ray) -> Option<f32>;

    /// The outward direction at a point of the surface.
    fn normal(&self, point: Vec3) -> Vec3;
}

#[derive(Clone, Copy, Data)]
struct Sphere {
    centre: Vec3,
    radius: f32,
}

#[device]
impl Surface for Sphere {
    fn distance(&self, ray: Ray) -> Option<f32> {
        let offset = self.centre - ray.origin;
        let closest = offset.dot(ray.direction);
        let square = closest * closest - offset.length_squared() + self.radius * self.radius;
        if square < 0.0 {
            return None;
        }
        let half = square.sqrt();
        [closest - half, closest + half]
            .into_iter()
            .find(|&distance| distance > NEAR)
    }

    fn normal(&self, point: Vec3) -> Vec3 {
        (point - self.centre) / self.radius
    }
}

#[derive(Clone, Copy, Data)]
struct Floor {
    height: f32,
}

#[device]
impl Surface for Floor {
    fn distance(&self, ray: Ray) -> Option<f32> {
        let distance = (self.height - ray.origin.y) / ray.direction.y;
        if ray.direction.y < 0.0 && distance > NEAR {
            Some(distance)
        } else {
            None
        }
    }

    fn normal(&self, _: Vec3) -> Vec3 {
        Vec3::new(0.0, 1.0, 0.0)
    }
}

#[derive(Clone, Copy, Data)]
enum Shape {
    Sphere(Sphere),
    Floor(Floor),
}

#[device]
impl Surface for Shape {
    fn distance(&self, ray: Ray) -> Option<f32> {
        match self {
            Shape::Sphere(sphere) => sphere.distance(ray),
            Shape::Floor(floor) => floor.distance(ray),
        }
    }

    fn normal(&self, point: Vec3) -> Vec3 {
        match self {
            Shape::Sphere(sphere) => sphere.normal(point),
            Shape::Floor(floor) => floor.normal(point),
        }
    }
}

#[derive(Clone, Copy, Data)]
enum Material {
    Matte(Vec3),
    Tiles([Vec3; 2]),
    Metal { colour: Vec3, roughness: f32 },
    Glass { refraction: f32 },
    Lamp(Vec3),
}

#[derive(Clone, Copy, Data)]
struct Object {
    shape: Shape,
    material: Material,
}

#[derive(Clone, Copy, Data)]
struct Camera {
    eye: Vec3,
    target: Vec3,
    /// The height of the picture at a distance of 1.
    field: f32,
}

#[device]
impl Camera {
    /// The ray through a point of the picture, measured from its middle in picture heights.
    fn ray(&self, right: f32, up: f32) -> Ray {
        let forward = (self.target - self.eye).normalize();
        let across = forward.cross(Vec3::new(0.0, 1.0, 0.0)).normalize();
        let offset = across * right + across.cross(forward) * up;
        Ray {
            origin: self.eye,
            direction: (forward + offset * self.field).normalize(),
        }
    }
}

/// A counter whose values are scrambled.
#[device]
struct Random(u32);

#[device]
impl Random {
    /// A number from 0 up to 1.
    fn unit(&mut self) -> f32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9);
        let mixed = (self.0 ^ (self.0 >> 16)).wrapping_mul(0x21f0_aaad);
        let mixed = (mixed ^ (mixed >> 15)).wrapping_mul(0x735a_2d97);
        ((mixed ^ (mixed >> 15)) >> 8) as f32 / 16_777_216.0
    }

    /// Any direction, each as likely.
    fn direction(&mut self) -> Vec3 {
        loop {
            let point = Vec3::new(self.unit(), self.unit(), self.unit()) * 2.0 - Vec3::splat(1.0);
            if point.length_squared() <= 1.0 && point.length_squared() > 1e-6 {
                return point.normalize();
            }
        }
    }
}

/// The index of the first surface that a ray hits, and the distance.
#[device]
fn nearest(scene: &[Object], ray: Ray) -> Option<(usize, f32)> {
    let mut best = None;
    let mut limit = f32::MAX;
    for (index, object) in scene.iter().enumerate() {
        if let Some(distance) = object.shape.distance(ray)
            && distance < limit
        {
            (best, limit) = (Some((index, distance)), distance);
        }
    }
    best
}

/// Where a ray goes on at the surface of glass.
#[device]
fn through_glass(direction: Vec3, outward: Vec3, refraction: f32, random: &mut Random) -> Vec3 {
    let (normal, ratio) = match direction.dot(outward) < 0.0 {
        true => (outward, 1.0 / refraction),
        false => (-outward, refraction),
    };
    let cosine = -direction.dot(normal);
    let onward = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
    // Schlick's estimate of how much is reflected.
    let (head_on, slant) = ((1.0 - ratio) / (1.0 + ratio), 1.0 - cosine);
    let reflected =
        head_on * head_on + (1.0 - head_on * head_on) * [slant; 5].iter().product::<f32>();
    if onward < 0.0 || random.unit() < reflected {
        return direction.reflect(normal);
    }
    direction * ratio + normal * (ratio * cosine - onward.sqrt())
}

/// The light that comes back along a ray.
#[device]
fn light(scene: &[Object], mut ray: Ray, random: &mut Random) -> Vec3 {
    let mut filter = Vec3::splat(1.0);
    for _ in 0..BOUNCES {
        let Some((index, distance)) = nearest(scene, ray) else {
            let sky = Vec3::new(0.8, 0.75, 0.7)
                .lerp(Vec3::new(0.2, 0.35, 0.7), ray.direction.y.abs().sqrt());
            return filter * sky;
        };
        let object = &scene[index];
        let point = ray.origin + ray.direction * distance;
        let normal = object.shape.normal(point);
        let (colour, direction) = match object.material {
            Material::Lamp(glow) => return filter * glow,
            Material::Matte(colour) => (colour, normal * 1.001 + random.direction()),
            Material::Tiles(colours) => {
                let tile = (point.x.floor() as i32 ^ point.z.floor() as i32) & 1;
                (colours[tile as usize], normal * 1.001 + random.direction())
            }
            Material::Metal { colour, roughness } => (
                colour,
                ray.direction.reflect(normal) + random.direction() * roughness,
            ),
            Material::Glass { refraction } => (
                Vec3::splat(1.0),
                through_glass(ray.direction, normal, refraction, random),
            ),
        };
        filter *= colour;
        ray = Ray {
            origin: point,
            direction: direction.normalize(),
        };
    }
    Vec3::splat(0.0)
}

#[device]
fn pixel(at: Item<2>, scene: &[Object], camera: Camera, samples: u32) -> [u8; 3] {
    let ([row, col], [rows, cols]) = (at.index(), at.extent());
    let mut random = Random(((row * cols + col) as u32).wrapping_mul(0x85eb_ca6b));
    let total = (0..samples).fold(Vec3::splat(0.0), |total, _| {
        let right = (col as f32 + random.unit() - cols as f32 / 2.0) / rows as f32;
        let up = (rows as f32 / 2.0 - row as f32 - random.unit()) / rows as f32;
        total + light(scene, camera.ray(right, up), &mut random)
    });
    (total / samples as f32)
        .to_array()
        .map(|level| (level.sqrt() * 255.0) as u8)
}

#[kernel]
fn render(
    at: Item<2>,
    picture: &mut View<[u8; 3], 2>,
    scene: &[Object],
    camera: Camera,
    samples: u32,
) {
    picture[at] = pixel(at, scene, camera, samples);
}

const CAMERA: Camera = Camera {
    eye: Vec3 {
        x: 0.0,
        y: 2.0,
        z: 7.5,
    },
    target: Vec3 {
        x: 0.0,
        y: 0.8,
        z: 0.0,
    },
    field: 0.55,
};

fn scene() -> Vec<Object> {
    let ball = |x, z, radius, material| Object {
        shape: Shape::Sphere(Sphere {
            centre: Vec3::new(x, radius, z),
            radius,
        }),
        material,
    };
    let metal = |colour, roughness| Material::Metal { colour, roughness };
    vec![
        Object {
            shape: Shape::Floor(Floor { height: 0.0 }),
            material: Material::Tiles([Vec3::splat(0.75), Vec3::splat(0.2)]),
        },
        ball(-2.2, 0.0, 1.0, Material::Matte(Vec3::new(0.8, 0.15, 0.1))),
        ball(0.0, 0.0, 1.0, Material::Glass { refraction: 1.5 }),
        ball(2.2, 0.0, 1.0, metal(Vec3::splat(0.9), 0.0)),
        ball(1.1, 2.0, 0.4, metal(Vec3::new(0.9, 0.65, 0.2), 0.25)),
        ball(-1.1, 1.8, 0.35, Material::Lamp(Vec3::new(5.0, 4.0, 2.0))),
    ]
}

fn draw(device: &Device, shape: [usize; 2], samples: u32) -> lanework::Result<Vec<[u8; 3]>> {
    let (mut picture, scene) = (device.unwritten(shape)?, device.upload(&scene())?);
    render(&mut picture, &scene, CAMERA, samples).launch_over_output()?;
    picture.to_vec()
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).unwrap_or("spheres.png".into());
    let device = lanework::device()?;
    println!("device: {device}");

    let ([rows, cols], samples, start) = ([360, 640], 32, Instant::now());
    let pixels = draw(&device, [rows, cols], samples)?;
    println!(
        "{} paths in {:.2?}",
        pixels.len() * samples as usize,
        start.elapsed()
    );

    let mut encoder = png::Encoder::new(
        BufWriter::new(File::create(&path)?),
        cols as u32,
        rows as u32,
    );
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()?;
    println!("wrote {path}");
    Ok(())
}

#[test]
fn every_device_draws_what_plain_rust_draws() -> lanework::Result<()> {
    let (shape @ [rows, cols], scene) = ([18, 33], scene());
    let items = (0..rows * cols).map(|at| Item::alone([at / cols, at % cols], shape));
    let want: Vec<_> = items.map(|at| pixel(at, &scene, CAMERA, 2)).collect();
    assert!(
        want.iter().any(|&[red, green, _]| red / 2 > green),
        "the red ball is in sight"
    );
    let report = lanework::devices();
    assert!(report.working().count() > 0);
    for (name, device) in report.working() {
        let got = draw(device, shape, 2)?;
        if device.info().strict_floats {
            assert_eq!(got, want, "on {name}");
        }
        // With other rounding a path can take another turn at an edge.
        let is_far = |(got, want): &(&u8, &u8)| got.abs_diff(**want) > 1;
        let far = got
            .as_flattened()
            .iter()
            .zip(want.as_flattened())
            .filter(is_far)
            .count();
        assert!(far < rows * cols / 20, "on {name}, {far} levels differ");
    }
    Ok(())
}
