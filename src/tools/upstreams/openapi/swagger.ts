import { upgradeFromTwoToThree } from "@scalar/openapi-upgrader/2.0-to-3.0";
import type { JsonSchema } from "../../../lisp/signatures/json-schema.ts";
import { followed } from "../schemas/references.ts";
import { type Description, type Encoding, METHODS, type Operation } from "./description.ts";

// The upgrader does the conversion. It loses shared bodies and most of what a form's fields say, so those are settled
// around it.

interface Field extends JsonSchema {
  name: string;
  in: string;
  collectionFormat?: string;
}

const LIST_STYLES: Record<string, Encoding> = {
  csv: { style: "form", explode: false },
  multi: { style: "form", explode: true },
  ssv: { style: "spaceDelimited", explode: false },
  pipes: { style: "pipeDelimited", explode: false },
  tsv: { style: "tabDelimited", explode: false },
};

/** Gives each operation all of its parameters, in place, and gives them by its path and method. */
function inlineParameters(swagger: Description): [path: string, method: string, fields: Field[]][] {
  return Object.entries(swagger.paths ?? {}).flatMap(([path, item]) => {
    const shared = item.parameters ?? [];
    delete item.parameters;
    return METHODS.filter((method) => item[method]).map((method): [string, string, Field[]] => {
      const all = [...shared, ...(item[method].parameters ?? [])].map((each) => followed(swagger, each));
      const own = [...new Map(all.map((each) => [`${each.in} ${each.name}`, each])).values()];
      item[method].parameters = structuredClone(own);
      return [path, method, own as unknown as Field[]];
    });
  });
}

function restoreFields({ parameters = [], requestBody }: Operation, fields: Field[]): void {
  for (const { name, in: place, required, collectionFormat = "csv", ...schema } of fields) {
    const style = schema.type === "array" ? LIST_STYLES[collectionFormat] : undefined;
    if (place === "query")
      Object.assign(parameters.find((each) => each.in === place && each.name === name) ?? {}, style);
    if (place !== "formData" || !requestBody) continue;
    requestBody.required ||= Boolean(required);
    for (const media of Object.values(requestBody.content ?? {})) {
      if (schema.type !== "file") Object.assign(media.schema?.properties ?? {}, { [name]: schema });
      if (style) media.encoding = { ...media.encoding, [name]: style };
    }
  }
}

/** A Swagger 2 description as OpenAPI 3. One that names no scheme has that of its `source`, or else HTTPS. */
export function fromSwagger(given: Description, source: URL | undefined): Description {
  const swagger = JSON.parse(JSON.stringify(given), (key, value) => {
    if (key === "discriminator" && typeof value === "string") return { propertyName: value };
    return value?.["x-nullable"] === true ? { ...value, nullable: true } : value;
  });
  const schemes: string[] = swagger.schemes ?? [source?.protocol.slice(0, -1) ?? "https"];
  const operations = inlineParameters(swagger);
  const description = upgradeFromTwoToThree({
    ...swagger,
    swagger: "2.0",
    schemes: schemes.includes("https") ? ["https"] : schemes,
  }) as Description;
  for (const [path, method, fields] of operations) restoreFields(description.paths?.[path][method] ?? {}, fields);
  return description;
}
