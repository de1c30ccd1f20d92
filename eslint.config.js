import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  { ignores: ["**/target", "**/vendor"] },
  js.configs.recommended,
  ...typescript.configs.recommended,
  // The type checker knows the browser's names.
  { files: ["memory-cli/inspector/*.js"], rules: { "no-undef": "off" } },
];
