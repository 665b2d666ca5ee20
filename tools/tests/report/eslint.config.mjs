// Rejects web APIs and styles that Safari or Firefox lack.

import css from "@eslint/css";
import compat from "eslint-plugin-compat";

export default [
  {
    ...compat.configs["flat/recommended"],
    files: ["**/*.js"],
    settings: { browsers: ["safari >= 17", "ios_saf >= 17", "firefox >= 128"], lintAllEsApis: true },
  },
  {
    files: ["**/*.css"],
    language: "css/css",
    plugins: { css },
    rules: { "css/use-baseline": ["error", { available: "widely" }] },
  },
];
