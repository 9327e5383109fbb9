import js from "@eslint/js";
import globals from "globals";

// The paths start at the top of the project, where `make lint-all` runs ESLint.
export default [
  { ignores: ["target/", "fuzz/", "dist/"] },
  js.configs.recommended,
  { files: ["src/**/*.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
  // The pages' own scripts use what this one declares.
  { files: ["src/**/widgets.js"], rules: { "no-unused-vars": ["error", { vars: "local" }] } },
  { files: ["tests/**/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
