import js from "@eslint/js";
import typescript from "typescript-eslint";

export default typescript.config(
  { ignores: ["generated"] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    files: ["src/**"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      eqeqeq: "error",
      "no-restricted-syntax": [
        "error",
        {
          selector: ":matches(Identifier, JSXIdentifier)[name=/innerHTML|outerHTML/i]",
          message: "Users' text must stay text.",
        },
      ],
    },
  },
);
