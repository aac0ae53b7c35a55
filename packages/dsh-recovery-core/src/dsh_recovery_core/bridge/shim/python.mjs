// Finds the Python that runs the sidecar. `dsh-recovery install` names it in the plugin's config.
// The npm package cannot, so it uses an installed `dsh-recovery`, or has uv install the wheels that the package carries.

import { execFile } from 'node:child_process'
import { hash } from 'node:crypto'
import fs from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, join } from 'node:path'
import { promisify } from 'node:util'
import { withoutCredentials } from './environment.mjs'

/** @type {string} */
export const VERSION = JSON.parse(fs.readFileSync(join(import.meta.dirname, 'package.json'), 'utf8')).version

const WHEELS = join(import.meta.dirname, '..', 'wheels')
const ASK_MS = 20_000
const INSTALL_MS = 900_000
const FOR_DOWNLOADS = /^UV_|_PROXY$/i // these may hold the password of a package index or a proxy, which uv needs

const run = promisify(execFile)

/**
 * The path of an interpreter that has our packages in the shim's own version.
 * @param {string} home @param {import('./report.mjs').Report} report @param {AbortSignal} signal
 */
export async function findPython(home, report, signal) {
  const folder = join(home, 'dsh-recovery', 'python', VERSION)
  const ownCommand = join(folder, 'bin', 'dsh-recovery')
  const options = { env: environment(home), cwd: home, signal, windowsHide: true }

  /** @param {string} command @returns {Promise<string | undefined>} */
  async function interpreterOf(command) {
    try {
      const { version, python } = JSON.parse((await run(command, ['interpreter'], { ...options, timeout: ASK_MS })).stdout)
      if (version !== VERSION) return undefined
      report.update({ command, setup: null })
      return python
    } catch {
      return undefined // it is not installed, or is too old to know this command
    }
  }

  const installed = await interpreterOf('dsh-recovery')
  if (installed) return installed

  // Two builds from a clone have the same version, so the environment records which wheels it was made from.
  const stamp = join(folder, 'wheels.sha256')
  const wheels = fs.readdirSync(WHEELS).sort()
  const digests = wheels.map((name) => `${hash('sha256', fs.readFileSync(join(WHEELS, name)))}  ${name}\n`).join('')
  const stamped = await fs.promises.readFile(stamp, 'utf8').catch(() => undefined)
  const found = stamped === digests && await interpreterOf(ownCommand)
  if (found) return found

  try {
    const installing = installWheels(wheels, folder, options, stamped !== undefined)
    // No tool waits for a sidecar that is down, so the download does not delay dsh. With no uv, there is no pid.
    if (installing.child.pid) report.update({ state: 'down', setup: 'installing', command: null, detail: `uv is installing it in ${folder}` })
    await installing
    fs.writeFileSync(stamp, digests)
  } catch (/** @type {any} */ error) {
    if (error.code === 'ENOENT' && error.path === 'uv') {
      report.update({ setup: 'no-uv', command: null })
      throw new Error(`neither uv nor dsh-recovery ${VERSION} is on PATH`)
    }
    report.update({ setup: 'failed' })
    throw new Error(`uv could not install it: ${String(error.stderr || error.message).trim().slice(-500)}`)
  }
  const made = await interpreterOf(ownCommand)
  if (made) return made
  report.update({ setup: 'failed' })
  throw new Error(`${ownCommand} does not run; delete ${folder}`)
}

/**
 * `uv tool install` takes a lock, finishes an interrupted installation, and replaces one whose Python is gone.
 * The wheels are given as files, so that no package of the same name comes from an index.
 * @param {string[]} names @param {string} folder @param {{env: NodeJS.ProcessEnv}} options @param {boolean} isReplacing
 */
function installWheels(names, folder, options, isReplacing) {
  const wheels = names.flatMap((name) => (name.startsWith('dsh_recovery_core-') ? [name] : ['--with', name]))
  const env = {
    ...options.env,
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => FOR_DOWNLOADS.test(name))),
    UV_TOOL_DIR: folder,
    UV_TOOL_BIN_DIR: join(folder, 'bin'),
  }
  const words = ['tool', 'install', '--quiet', '--color=never', '--compile-bytecode', '--python', '>=3.11', ...wheels]
  if (isReplacing) words.push(...names.map((name) => `--reinstall-package=${name.split('-')[0]}`))
  return run('uv', words, { ...options, env, cwd: WHEELS, timeout: INSTALL_MS })
}

/** uv and its tools are in `~/.local/bin`, which the PATH of a desktop app or a service often lacks. @param {string} home */
function environment(home) {
  const env = withoutCredentials(process.env)
  const path = Object.keys(env).find((name) => name.toUpperCase() === 'PATH') ?? 'PATH' // Windows spells it `Path`
  return { ...env, [path]: [env[path], join(homedir(), '.local', 'bin')].filter(Boolean).join(delimiter), DSH_HOME: home }
}
