"use strict";

const element = (id) => document.getElementById(id);
const bytes = (Type, base64) => Type.from(atob(base64), (letter) => letter.charCodeAt(0));

const data = JSON.parse(element("slider-data").textContent);
const mean = bytes(Uint8Array, data.mean);
const eigenfaces = bytes(Int8Array, data.eigenfaces);
const eigenface = (index) => eigenfaces.subarray(index * mean.length, (index + 1) * mean.length);

function paint(id, greys) {
  const canvas = element(id);
  const image = new ImageData(canvas.width, canvas.height);
  image.data.fill(255);
  greys.forEach((grey, pixel) => image.data.fill(grey, 4 * pixel, 4 * pixel + 3));
  canvas.getContext("2d").putImageData(image, 0, 0);
}

function stretched(values) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  return Float32Array.from(values, (value) => (255 * (value - low)) / (high - low || 1));
}

function rebuild(weights) {
  const sum = Float32Array.from(mean);
  weights.forEach((weight, index) => {
    const component = eigenface(index);
    for (let pixel = 0; pixel < sum.length; pixel++) sum[pixel] += weight * component[pixel];
  });
  return sum;
}

function show() {
  const face = data.faces[element("person").selectedIndex];
  const count = element("count").valueAsNumber;
  paint("original", bytes(Uint8Array, face.pixels));
  paint("rebuilt", rebuild(face.weights.slice(0, count)));
  paint("added", count ? stretched(eigenface(count - 1)) : []);
  element("reading").value = count
    ? `${count} of ${face.weights.length} components: ${(100 * data.variance[count - 1]).toFixed(1)}% of the set’s variance`
    : "No components: the mean face";
}

element("rebuild").addEventListener("input", show);
// Not at once: a browser that restores the controls of a revisited page does so after scripts have run.
window.addEventListener("pageshow", show);
