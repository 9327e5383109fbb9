import js from "@eslint/js";
import globals from "globals";

// The paths start at the top of the project, where `make lint-all` runs ESLint.
export default [
  { ignores: ["target/", "fuzz/", "dist/", "src/report/assets/prism/"] },
  js.configs.recommended,
  { files: ["src/**/*.js"], languageOptions: { globals: { ...globals.browser, Prism: "readonly" } } },
  { files: ["tests/**/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
