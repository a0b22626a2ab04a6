import * as z from "zod";
import { durationPattern } from "../base/time.ts";

export interface CelRule {
  rule: string;
  message: string;
  fieldPath?: string;
}

/** Metadata for `.meta()`. Call that last and once: zod drops it from derived schemas. */
export function described(description: string, ...rules: CelRule[]): z.GlobalMeta {
  return { description, ...(rules.length > 0 && { "x-kubernetes-validations": rules }) };
}

/** Like `described`, for a list in which `key` is unique, and by which a server-side apply merges it. */
export function keyedBy(key: string, description: string): z.GlobalMeta {
  return { description, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key] };
}

export function atMostOneOf(...fields: string[]): CelRule {
  return {
    rule: `${fields.map((field) => `(has(self.${field}) ? 1 : 0)`).join(" + ")} <= 1`,
    message: `set at most one of ${fields.join(", ")}`,
  };
}

export function text(maxLength: number, description: string, ...rules: CelRule[]): z.ZodString {
  return z
    .string()
    .min(1)
    .max(maxLength)
    .meta(described(description, ...rules));
}

export function objectName(description: string): z.ZodString {
  return text(253, description, {
    rule: String.raw`self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')`,
    message: "must be the name of a Kubernetes object: lower-case letters, digits, '-' and '.'",
  });
}

export const plainPath: CelRule = {
  rule: String.raw`!self.matches(r'(^|/)\.\.(/|$)|[\x00-\x1f]')`,
  message: "must be a path with no '..' and no control characters",
};

export function absolutePath(description: string): z.ZodString {
  return text(1024, description, plainPath, { rule: "self.startsWith('/')", message: "must be an absolute path" });
}

export function duration(description: string): z.ZodString {
  return text(32, description, {
    rule: `self.matches(r'${durationPattern.source}')`,
    message: "must be a duration such as 90s, 1h30m or 7d",
  });
}

export function time(description: string): z.ZodString {
  return z.string().meta({ description, format: "date-time" });
}

export function quantity(description: string): z.ZodType<string | number> {
  return z.custom<string | number>().meta({
    description,
    "x-kubernetes-int-or-string": true,
    maxLength: 32,
    minimum: 0,
    pattern: String.raw`^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$`,
  });
}

export function map<Value extends z.ZodType>(value: Value, description: string): z.ZodRecord<z.ZodString, Value> {
  return z.record(z.string(), value).meta({ description, maxProperties: 64 });
}

/** An object that the API server stores without looking inside. */
export function opaque<Shape>(description: string): z.ZodType<Shape> {
  return z.custom<Shape>().meta({ description, type: "object", "x-kubernetes-preserve-unknown-fields": true });
}

/** No command line or environment can carry a NUL. */
export const withoutNul = new RegExp(String.raw`^[^\x00]*$`);
