//! Draws each kernel's speed against the faster peer.

use std::iter::zip;

use lanework_workloads::harness::PEERS;

use crate::report::{Report, digits, title};

const WIDTH: f64 = 760.0;
/// The edges of the plot.
const LEFT: f64 = 140.0;
const RIGHT: f64 = 700.0;
const TOP: f64 = 80.0;
const BAR: f64 = 12.0;

/// The chart has its own background, so it can be read on any page, and follows the reader's dark mode.
const STYLE: &str = "
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.small { font-size: 11px } .bold { font-weight: 600 } .title { font-size: 16px; font-weight: 600 }
.page { fill: #fff; stroke: #d0d7de } .grid { stroke: #e2e6ea } .peer { stroke: #1f2328 }
.mlir { fill: #1f6feb } .cranelift { fill: #e08a1e }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .page { fill: #0d1117; stroke: #30363d } .grid { stroke: #262c34 }
  .peer { stroke: #e6edf3 } .mlir { fill: #4493f8 }
}
";

/// Bars that grow from the faster peer's 1×, along a logarithmic axis.
pub fn svg(report: &Report) -> String {
    let ours = report.ours();
    let mut rows: Vec<(_, _, Vec<_>)> = Vec::new();
    for row in &report.rows {
        rows.push((row.name, "", ours.iter().map(|r| row.speed_up(r)).collect()));
    }
    let means = ours.iter().map(|runner| report.mean(runner)).collect();
    rows.push(("Geometric mean", "bold", means));

    let octaves = rows.iter().flat_map(|row| row.2.iter().flatten());
    let (low, high) = octaves.fold((0.0, 1.0), |(low, high): (f64, f64), ratio| {
        (low.min(ratio.log2().floor()), high.max(ratio.log2().ceil()))
    });
    let x = |ratio: f64| LEFT + (ratio.log2() - low) / (high - low) * (RIGHT - LEFT);
    let pitch = BAR * ours.len() as f64 + 8.0;
    let bottom = TOP + pitch * rows.len() as f64;

    let heading = "Lanework's speed, relative to the faster of Intel's OpenCL and PoCL";
    let mut parts = vec![text([16.0, 28.0], "start", "title", heading)];
    for (i, runner) in zip(0.., &ours) {
        let left = LEFT + 90.0 * f64::from(i);
        parts.push(rectangle([left, 45.0], BAR, runner));
        parts.push(text([left + 18.0, 55.0], "start", "", title(runner)));
    }
    for octave in low as i32..=high as i32 {
        let (ratio, class) = (
            2_f64.powi(octave),
            if octave == 0 { "peer" } else { "grid" },
        );
        let (x, top) = (x(ratio), TOP - 6.0);
        parts.push(format!(
            r#"<path class="{class}" d="M{x:.1} {top}V{bottom}"/>"#
        ));
        parts.push(text(
            [x, bottom + 15.0],
            "middle",
            "small",
            &format!("{ratio}×"),
        ));
    }
    for (i, (name, class, ratios)) in zip(0.., &rows) {
        let top = TOP + pitch * f64::from(i);
        parts.push(text([LEFT - 10.0, top + pitch / 2.0], "end", class, name));
        for (j, (runner, ratio)) in zip(0.., zip(&ours, ratios)) {
            let Some(ratio) = *ratio else { continue };
            let (left, right) = (x(ratio.min(1.0)), x(ratio.max(1.0)));
            let top = top + BAR * f64::from(j);
            parts.push(rectangle([left, top], right - left, runner));
            let (class, label) = (format!("small {class}"), format!("{}×", digits(ratio)));
            parts.push(text([right + 4.0, top + 10.0], "start", &class, &label));
        }
    }
    let peers = report.runners.iter().filter(|r| PEERS.contains(&r.0));
    let notes = [
        format!(
            "{}. Lanework checks bounds and keeps floats strict. The axis is logarithmic.",
            report.cpu
        ),
        Vec::from_iter(peers.map(|peer| peer.1.as_str())).join("; "),
    ];
    for (y, note) in zip([40.0, 56.0], notes) {
        parts.push(text([16.0, bottom + y], "start", "small", &note));
    }
    let height = bottom + 70.0;
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img">
<title>{heading}</title>
<style>{STYLE}</style>
<rect class="page" width="{WIDTH}" height="{height}" rx="6"/>
{}
</svg>
"#,
        parts.join("\n")
    )
}

fn rectangle([x, y]: [f64; 2], width: f64, class: &str) -> String {
    let height = BAR - 1.0;
    format!(r#"<rect class="{class}" x="{x:.1}" y="{y}" width="{width:.1}" height="{height}"/>"#)
}

fn text([x, y]: [f64; 2], anchor: &str, class: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text class="{class}" x="{x:.1}" y="{y}" text-anchor="{anchor}">{words}</text>"#)
}
