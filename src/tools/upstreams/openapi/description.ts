import type { JsonSchema } from "../../../lisp/signatures/json-schema.ts";

export const READS = ["get", "head", "options"];
export const METHODS = [...READS, "post", "put", "patch", "delete"];

export interface Parameter extends Payload {
  name: string;
  in: "path" | "query" | "header" | "cookie";
  description?: string;
  schema?: JsonSchema;
  style?: string;
  explode?: boolean;
}

export interface Encoding {
  contentType?: string;
  style?: string;
  explode?: boolean;
}

export interface Media {
  schema?: JsonSchema;
  encoding?: Record<string, Encoding>;
}

export interface Server {
  url: string;
  variables?: Record<string, { default: string }>;
}

export interface Payload {
  required?: boolean;
  content?: Record<string, Media>;
}

export interface Operation {
  operationId?: string;
  summary?: string;
  description?: string;
  parameters?: Parameter[];
  requestBody?: Payload;
  responses?: Record<string, Payload>;
  servers?: Server[];
}

export type PathItem = { parameters?: Parameter[]; servers?: Server[] } & Record<string, Operation>;

export interface Description {
  openapi?: string;
  swagger?: string | number;
  servers?: Server[];
  paths?: Record<string, PathItem>;
}
