// Converts dsh's tool calls and its several kinds of result to the one shape that plugins get. Long text is truncated.

/** The arguments that Python's `tools.py` parses: a shell's command and a patch. */
const PARSED = ['command', 'input']
const MAX_PARSED = 1_048_576
const MAX_STRING = 4096
const MAX_ITEMS = 100
const MAX_DEPTH = 8
const MAX_OUTPUT = 8192

export const SHELLS = ['bash', 'pwsh']

/** @param {unknown} args @returns {Pick<Shim.Call, 'arguments' | 'cut'>} */
export function trimArguments(args) {
  const whole = args !== null && typeof args === 'object' && !Array.isArray(args) ? Object.entries(args) : []
  const trimmed = trim(Object.fromEntries(whole), 0)
  const texts = whole.filter(([, value]) => typeof value === 'string')
  for (const [key, text] of texts) if (PARSED.includes(key)) trimmed[key] = text.slice(0, MAX_PARSED)
  return { arguments: trimmed, cut: texts.filter(([key, text]) => trimmed[key] !== text).map(([key]) => key) }
}

/** @param {any} value @param {number} depth @returns {any} */
function trim(value, depth) {
  if (typeof value === 'string') return value.slice(0, MAX_STRING)
  if (value === null || typeof value !== 'object') return value
  if (depth === MAX_DEPTH) return null
  if (Array.isArray(value)) return value.slice(0, MAX_ITEMS).map((item) => trim(item, depth + 1))
  return Object.fromEntries(Object.entries(value).slice(0, MAX_ITEMS).map(([k, v]) => [k, trim(v, depth + 1)]))
}

/** @param {string} tool @param {any} result @returns {Shim.Result} */
export function toolResult(tool, { isError, value }) {
  if (isError) return { isError: true }
  // Any plugin's tool can return these kinds. A field of the wrong type would make the sidecar reject the event.
  if (['background', 'promoted'].includes(value?.kind) && typeof value.jobId === 'string') return { jobId: value.jobId }
  if (value?.kind === 'foreground') {
    const texts = [value.stdout?.text, value.stderr?.text].filter((text) => text && typeof text === 'string')
    const ranToItsEnd = Number.isInteger(value.exitCode) && !value.timedOut && !value.aborted
    return { exitCode: ranToItsEnd ? value.exitCode : null, output: texts.map((text) => text.slice(-MAX_OUTPUT / 2)).join('\n') }
  }
  if (typeof value === 'string' && SHELLS.includes(tool)) {
    return { exitCode: persistentExitCode(tool, value), output: value.slice(-MAX_OUTPUT) }
  }
  return {}
}

/** A persistent shell puts the exit code in its output: bash always, and pwsh only for a failure. @param {string} tool @param {string} text */
function persistentExitCode(tool, text) {
  if (text.startsWith('Your command timed out after')) return null
  const end = text.slice(-1000)
  const code = end.match(/\[(?:Command finished with exit code|exit code:) (-?\d+)\]\s*$/)?.[1]
  if (code !== undefined) return Number(code)
  return tool === 'pwsh' && !/\[shell (?:exited|killed)/.test(end) ? 0 : null
}

/** The exit code is in `detail`: `status` is `completed` even for a command that failed. @param {any} job @param {Array<{text: string}>} chunks @returns {Shim.Result} */
export function jobResult({ id, status, detail }, chunks) {
  const code = status === 'completed' ? /exit code: (-?\d+)/.exec(detail ?? '')?.[1] : undefined
  const output = chunks.map((chunk) => chunk.text).join('').slice(-MAX_OUTPUT)
  return { jobId: id, exitCode: code === undefined ? null : Number(code), output }
}
