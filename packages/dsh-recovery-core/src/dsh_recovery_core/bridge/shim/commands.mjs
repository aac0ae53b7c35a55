// The plugins' slash commands, in the user's language. dsh sends none with a command, so the tab in view tells us.

import { DEFAULT_LANGUAGE, explain } from './words.mjs'

export class Commands {
  #sidecar
  #roster
  /** Unknown until a tab tells us. Python then answers in the configured language. @type {string | undefined} */
  #language
  /** For each command, a function that registers it anew. @type {Array<() => void>} */
  #renewals = []

  /** @param {import('./sidecar.mjs').Sidecar} sidecar @param {import('./roster.mjs').Roster} roster */
  constructor(sidecar, roster) {
    this.#sidecar = sidecar
    this.#roster = roster
  }

  /** @param {Shim.Context} scope @param {Shim.Manifest['commands'][number]} command */
  register(scope, command) {
    const { name, descriptions, hint } = command
    const register = () => scope.commands.register({
      name,
      description: descriptions[this.#menuLanguage],
      input: hint.trim() ? { hint } : undefined, // dsh refuses an empty hint
      handler: (/** @type {any} */ invocation) => this.#run(command, invocation).then(
        (text) => ({ kind: 'success', text }), (error) => ({ kind: 'error', text: explain(error, this.#language) })),
    })
    let dispose = register()
    this.#renewals.push(() => {
      dispose()
      dispose = register()
    })
  }

  /** dsh's menu keeps the description that a command was registered with. @param {string | undefined} language */
  speak(language) {
    const before = this.#menuLanguage
    this.#language = language
    if (this.#menuLanguage !== before) for (const renew of this.#renewals) renew()
  }

  get #menuLanguage() {
    return this.#language ?? DEFAULT_LANGUAGE
  }

  /** If Python dies meanwhile, the next one is asked what happened. @param {Shim.Manifest['commands'][number]} command @param {any} invocation */
  async #run({ name, answersAfterCrash }, { agent, rawInput, signal }) {
    const params = { name, text: rawInput.trim(), language: this.#language, session: this.#roster.describe(agent.session) }
    const sentAt = Date.now()
    try {
      return await this.#sidecar.request('command', params, signal)
    } catch (/** @type {any} */ lost) {
      if (!answersAfterCrash || lost.key !== 'error.sidecar-ended') throw lost
      return this.#sidecar.request('command', { ...params, sentAt }, signal).catch((error) => {
        throw error.code === 'sidecar-down' ? lost : error
      })
    }
  }
}
