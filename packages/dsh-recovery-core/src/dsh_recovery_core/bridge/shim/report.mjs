// Writes the shim's lines in `recovery.log`, and its state in `run/<pid>.json` for `status` and `doctor`.

import fs from 'node:fs'
import { join } from 'node:path'

const ROTATE_BYTES = 1 << 20

export class Report {
  folder
  #file
  #closed = false

  /** @param {string} home @param {string} profile */
  constructor(home, profile) {
    this.folder = join(home, 'dsh-recovery')
    this.#file = join(this.folder, 'run', `${process.pid}.json`)
    /** @type {Shim.Status} */
    this.status = {
      version: 1, pid: process.pid, profile, startedAt: Date.now(),
      state: 'starting', detail: null, sidecarPid: null, restarts: 0, plugins: [], faults: {},
      setup: null, command: 'dsh-recovery', dshVersion: null, turnedOff: {},
    }
    this.guard('clearing old reports', () => this.#clearDead())()
  }

  /** @param {Partial<Shim.Status>} changes */
  update(changes) {
    Object.assign(this.status, changes)
    if (changes.detail) this.log(`the Python side is ${this.status.state}: ${changes.detail}`)
    if (this.#closed) return
    try {
      fs.writeFileSync(`${this.#file}.tmp`, JSON.stringify(this.status), { mode: 0o600 })
      fs.renameSync(`${this.#file}.tmp`, this.#file)
    } catch (error) {
      this.log(`cannot write ${this.#file}: ${error}`)
    }
  }

  /** @param {{plugin: string, fault: string}} params */
  noteFault({ plugin, fault }) {
    const { faults } = this.status
    this.update({ faults: { ...faults, [plugin]: { count: (faults[plugin]?.count ?? 0) + 1, last: fault } } })
  }

  /** @param {string} text */
  log(text) {
    const file = join(this.folder, 'recovery.log')
    try {
      const line = text.slice(0, 2000).replace(/[\x00-\x1f\x7f-\x9f]/g, ' ')
      fs.appendFileSync(file, `[${new Date().toISOString()}] shim: ${line}\n`, { mode: 0o600 })
      if (fs.statSync(file).size > ROTATE_BYTES) fs.renameSync(file, `${file}.1`)
    } catch {
      // The log itself has failed, so there is nowhere to report this.
    }
  }

  /**
   * Wraps `work` so that an error or a rejection is logged, and does not reach dsh.
   * @template {any[]} A
   * @param {string} what
   * @param {(...args: A) => unknown} work
   * @returns {(...args: A) => Promise<void>}
   */
  guard(what, work) {
    return async (...args) => {
      try {
        await work(...args)
      } catch (error) {
        this.log(`${what} failed: ${error instanceof Error ? error.stack : error}`)
      }
    }
  }

  close() {
    this.#closed = true
    this.guard('removing the report', () => fs.rmSync(this.#file, { force: true }))()
  }

  #clearDead() {
    const folder = join(this.folder, 'run')
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 })
    for (const name of fs.readdirSync(folder)) {
      try {
        process.kill(Number.parseInt(name), 0) // signal 0 only asks whether it exists
      } catch (/** @type {any} */ error) {
        if (error.code === 'ESRCH') fs.rmSync(join(folder, name), { force: true })
      }
    }
  }
}
