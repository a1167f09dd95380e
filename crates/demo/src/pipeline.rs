//! Launches the kernels in order, and times them.

use std::time::{Duration, Instant};

use image::RgbImage;
use lanework::{Device, Launch, Result, Zeros};

use crate::Photo;
use crate::kernels::{self, LEVELS, TILE};

/// Enough groups to keep a device busy, and few enough that adding up their histograms costs little.
const HISTOGRAM_GROUPS: usize = 64;

/// The pipeline on one device, with the times of the kernels that it has run.
#[derive(Debug)]
pub struct Pipeline {
    device: Device,
    timings: Vec<Timing>,
}

/// How long a kernel took.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The kernel's name.
    pub kernel: &'static str,
    /// From IR to machine code.
    pub compile: Duration,
    /// From the launch to its end.
    pub run: Duration,
}

impl Pipeline {
    /// A pipeline that runs on `device`.
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            timings: Vec::new(),
        }
    }

    /// Draws a fractal, to stand in for a photograph.
    pub fn fractal(&mut self, width: u32, height: u32) -> Result<Photo> {
        let (rows, cols) = (height as usize, width as usize);
        let mut photo = self.device.unwritten([rows, cols, 4])?;
        self.time("fractal", kernels::fractal(&mut photo), |k| {
            k.launch([rows, cols])
        })?;
        Ok(Photo::from_vec(width, height, photo.to_vec()?)
            .expect("the buffer has four channels for each pixel"))
    }

    /// Blurs a photograph, finds its edges, equalises them and paints them.
    pub fn process(&mut self, photo: &Photo) -> Result<RgbImage> {
        let (width, height) = photo.dimensions();
        let (rows, cols) = (height as usize, width as usize);
        let pixels = [rows, cols];
        let tiles = pixels.map(|length| length.div_ceil(TILE));

        let photo = self.device.upload_shaped([rows, cols, 4], photo.as_raw())?;
        let mut luma = self.device.unwritten(pixels)?;
        let mut soft = self.device.unwritten(pixels)?;
        let mut levels = self.device.unwritten(pixels)?;
        let mut counts = self.device.zeros(LEVELS)?;
        let mut table = self.device.unwritten(LEVELS)?;
        let mut picture = self.device.unwritten([rows, cols, 3])?;

        self.time("grey", kernels::grey(&mut luma, &photo), |k| {
            k.launch(pixels)
        })?;
        self.time("blur", kernels::blur(&mut soft, &luma), |k| {
            k.launch_groups(tiles)
        })?;
        self.time("edges", kernels::edges(&mut levels, &soft), |k| {
            k.launch(pixels)
        })?;
        self.time("histogram", kernels::histogram(&mut counts, &levels), |k| {
            k.launch_groups(rows.min(HISTOGRAM_GROUPS))
        })?;
        self.time("scan", kernels::scan(&mut table, &counts), |k| {
            k.launch_groups(1)
        })?;
        self.time("equalise", kernels::equalise(&mut levels, &table), |k| {
            k.launch(pixels)
        })?;
        self.time(
            "paint",
            kernels::paint(&mut picture, &levels, &photo),
            |k| k.launch(pixels),
        )?;

        Ok(RgbImage::from_vec(width, height, picture.to_vec()?)
            .expect("the buffer has three channels for each pixel"))
    }

    /// The time of each kernel that has run, in order.
    pub fn timings(&self) -> &[Timing] {
        &self.timings
    }

    /// Compiles a kernel, then launches it with `start` and waits. Only timing needs these waits: a plain
    /// launch compiles what it must, and the next may follow at once.
    fn time<'a, const D: usize>(
        &mut self,
        kernel: &'static str,
        launch: Launch<'a, D>,
        start: impl FnOnce(Launch<'a, D>) -> Result<()>,
    ) -> Result<()> {
        self.device.sync()?;
        let began = Instant::now();
        launch.prepare()?;
        let compile = began.elapsed();
        start(launch)?;
        self.device.sync()?;
        let run = began.elapsed() - compile;
        self.timings.push(Timing {
            kernel,
            compile,
            run,
        });
        Ok(())
    }
}
