// A trimmed mean of each column as a robustcheck program. It needs only Node.js.
import { createInterface } from "node:readline";

function fit({ X, outliers }) {
  const location = X[0].map((_, column) => {
    const sorted = X.map((row) => row[column]).sort((a, b) => a - b);
    const kept = sorted.slice(outliers, sorted.length - outliers);
    return kept.reduce((sum, value) => sum + value) / kept.length;
  });
  return { location };
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  let answer;
  try {
    answer = fit(request);
  } catch (error) {
    answer = { error: String(error) };
  }
  console.log(JSON.stringify({ version: 1, id: request.id, ...answer }));
}
