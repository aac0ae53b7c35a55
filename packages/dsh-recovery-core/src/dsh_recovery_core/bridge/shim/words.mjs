// The shim's own refusals, which it words itself because Python may be down. The texts are in `messages/`.

import fs from 'node:fs'
import { Refusal } from './rpc.mjs'

export const DEFAULT_LANGUAGE = 'en'
export const LANGUAGES = [DEFAULT_LANGUAGE, 'zh']
/** @type {Record<string, Record<string, string>>} */
const TEXTS = Object.fromEntries(LANGUAGES.map((each) => [each, JSON.parse(fs.readFileSync(new URL(`messages/${each}.json`, import.meta.url), 'utf8'))]))

/** @param {string} key @param {Record<string, string>} params */
const say = (key, params, language = DEFAULT_LANGUAGE) => TEXTS[language][key].replace(/\{(\w+)\}/g, (_, name) => params[name])

export class Worded extends Refusal {
  /** @param {string} code @param {string} key @param {Record<string, string>} params */
  constructor(code, key, params) {
    super(code, say(key, params))
    this.key = key
    this.params = params
  }
}

/** @param {Error} error @param {string} [language] */
export const explain = (error, language) => (error instanceof Worded ? say(error.key, error.params, language) : error.message)
