// A port of the robust loss that tests itself: `node check_vectors.mjs vectors.json`.
import { readFileSync } from "node:fs";

const sum = (values) => values.reduce((total, value) => total + value, 0);
const dot = (a, b) => sum(a.map((value, i) => value * b[i]));

function dualNorm(v, norm) {
  if (norm === "inf") return sum(v.map(Math.abs));
  return norm === 1 ? Math.max(...v.map(Math.abs)) : Math.sqrt(dot(v, v));
}

// The loss of one row after its worst move.
const rowLoss = {
  mean(x, _, { coef }, { radius, norm }) {
    const gap = x.map((value, i) => value - coef[i]);
    const stretch = norm === "inf" ? x.length : 1;
    return dot(gap, gap) + 2 * radius * dualNorm(gap, norm) + stretch * radius ** 2;
  },
  regression(x, y, { coef, intercept }, { radius, norm, moves }) {
    const size = dualNorm(moves === "joint" ? [...coef, 1] : coef, norm);
    const reach = radius * (moves === "separate" ? size + 1 : size);
    return (Math.abs(y - dot(coef, x) - intercept) + reach) ** 2;
  },
  classification(x, y, { coef, intercept }, { radius, norm }) {
    return y * (dot(coef, x) + intercept) <= radius * dualNorm(coef, norm) ? 1 : 0;
  },
};

function robustLoss({ task, sample: { X, y, weights }, model, ball }) {
  const losses = X.map((x, i) => rowLoss[task](x, y?.[i], model, ball));
  return dot(weights, losses) / sum(weights);
}

const file = JSON.parse(readFileSync(process.argv[2], "utf8"));
if (file.format !== "robustcheck-vectors" || file.version !== 1) {
  throw new Error("expected version 1 of robustcheck's vectors");
}
const vectors = file.vectors.filter((vector) => vector.function === "robust_loss");
let agreed = 0;
for (const { id, input, lower, upper, tolerance } of vectors) {
  const value = robustLoss(input);
  if (lower - tolerance <= value && value <= upper + tolerance) agreed += 1;
  else console.log(`${id}: got ${value}, expected ${lower} to ${upper}`);
}
console.log(`${agreed} of ${vectors.length} vectors agree`);
process.exitCode = agreed > 0 && agreed === vectors.length ? 0 : 1;
