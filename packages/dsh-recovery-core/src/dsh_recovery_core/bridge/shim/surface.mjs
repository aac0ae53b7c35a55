// Registers the plugins' tools, commands, routes and UI modules with dsh.
// They stay registered while Python is down, so that using one says why it does not work.

import fs from 'node:fs'
import { extname, join } from 'node:path'
import { Commands } from './commands.mjs'
import { explain, LANGUAGES } from './words.mjs'

const MAX_BODY_BYTES = 4 << 20
const PREFIX = '/api/dsh-recovery'
/** @type {Record<string, string>} */
const UI_TYPES = { '.js': 'text/javascript', '.css': 'text/css' }

/**
 * @param {Shim.Context} ctx
 * @param {import('./sidecar.mjs').Sidecar} sidecar
 * @param {import('./roster.mjs').Roster} roster
 * @param {import('./report.mjs').Report} report
 * @param {import('./contract.mjs').Contract} contract
 */
export function offerSurface(ctx, sidecar, roster, report, contract) {
  /** @type {Set<string>} */
  const offered = new Set()
  /** Each plugin's `needs.json`. @type {Record<string, DshRecovery.Needs>} */
  const needs = {}
  const slash = new Commands(sidecar, roster)
  /** @param {string} service @param {string} name @param {(scope: Shim.Context) => void} register */
  const once = (service, name, register) => {
    if (offered.has(`${service} ${name}`)) return
    offered.add(`${service} ${name}`)
    ctx.inject([service], (/** @type {Shim.Context} */ scope) => {
      try {
        register(scope)
      } catch (error) {
        const plugin = sidecar.manifest?.owners[service][name]
        report.log(`dsh refused ${name}: ${error}`)
        if (plugin) report.noteFault({ plugin, fault: `dsh refused ${name}: ${error}` })
      }
    })
  }
  /** Uses `connection.fetch`, because routes on `webServer` have no authentication. @param {string} path @param {string[]} methods @param {(request: Request) => Promise<Response>} fetch */
  const serve = (path, methods, fetch, requestBody = 'buffered') => once('connection', path, (scope) =>
    scope.connection.fetch.register({ path, methods, requestBody, fetch }))

  const serveModules = report.guard('serving UI modules', (/** @type {string} */ plugin, /** @type {string} */ folder) => {
    for (const name of fs.readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
      const type = UI_TYPES[extname(name)]
      if (!type) continue
      const headers = { 'content-type': `${type}; charset=utf-8`, 'cache-control': 'no-cache' }
      serve(`${PREFIX}/ui/${plugin}/${name.replaceAll('\\', '/')}`, ['GET'], async () =>
        new Response(await fs.promises.readFile(join(folder, name)), { headers }))
    }
    for (const each of LANGUAGES) {
      const file = join(folder, '..', 'messages', `${each}.json`)
      const name = plugin === 'core' ? 'dsh-recovery' : plugin
      if (fs.existsSync(file)) serve(`${PREFIX}/messages/${name}/${each}.json`, ['GET'], async () =>
        new Response(await fs.promises.readFile(file), { headers: { 'content-type': 'application/json', 'cache-control': 'no-cache' } }))
    }
    const declared = join(folder, 'needs.json')
    if (fs.existsSync(declared)) needs[plugin] = JSON.parse(new TextDecoder().decode(fs.readFileSync(declared)))
  })

  const speak = report.guard('changing the language', (/** @type {string | undefined} */ language) => slash.speak(language))

  serveModules('core', join(import.meta.dirname, 'ui'))
  serve(`${PREFIX}/status`, ['GET'], async (request) => {
    if (new URL(request.url).searchParams.has('inView')) await speak(languageOf(request))
    return Response.json({ ...report.status, ui: Object.keys(sidecar.manifest?.ui ?? {}), needs })
  })
  // Only a browser can see what dsh's client lacks. It says so here, so that `doctor` knows too.
  serve(`${PREFIX}/lacking`, ['POST'], async (request) => {
    const lacking = await request.json()
    for (const [plugin, wanted] of Object.entries(needs)) {
      const missing = Object.values(wanted).flat().filter((name) => lacking[plugin]?.includes(name))
      if (missing.length) contract.turnOff(`ui:${plugin}`, `lacks ${missing.join(', ')} in the browser`)
      else contract.turnOn(`ui:${plugin}`)
    }
    return Response.json({ ok: true })
  })

  sidecar.onManifest = ({ tools, commands, routes, ui }) => {
    for (const tool of tools) once('tools', tool.name, (scope) => scope.tools.register({
      ...tool,
      output: { schema: {}, render: (/** @type {any} */ _, /** @type {unknown} */ value) => [{ type: 'text', text: JSON.stringify(value, null, 2) }] },
      execute: (/** @type {any} */ args, /** @type {any} */ exec) => sidecar.request('tool', {
        name: tool.name, arguments: args?.constructor === Object ? args : {}, session: roster.describe(exec.agent.session),
      }, exec.signal),
    }))

    for (const command of commands) once('commands', command.name, (scope) => slash.register(scope, command))

    for (const [path, method] of Object.entries(routes)) {
      // Streaming lets us refuse a large body before it has arrived. dsh allows that for POST alone.
      if (method === 'POST') serve(path, ['POST'], (request) => answer(sidecar, path, request), 'streaming')
      else serve(path, ['GET', 'POST'], (request) => answer(sidecar, path, request))
    }

    for (const [plugin, folder] of Object.entries(ui)) serveModules(plugin, folder)
  }
}

/** @param {import('./sidecar.mjs').Sidecar} sidecar @param {string} path @param {Request} request */
async function answer(sidecar, path, request) {
  /** @param {number} status @param {string} code @param {string} message */
  const refuse = (status, code, message) => Response.json({ ok: false, error: { code, message } }, { status })
  try {
    const text = await readBody(request)
    if (text === undefined) return refuse(413, 'bad-request', `The request body is larger than the limit of ${MAX_BODY_BYTES >> 20} MiB.`)
    const { status, body } = await sidecar.request('route', { path, method: request.method, body: text, language: languageOf(request) })
    return Response.json(body, { status })
  } catch (/** @type {any} */ error) {
    return refuse(error.code === 'sidecar-down' ? 503 : 500, error.code ?? 'internal', explain(error, languageOf(request)))
  }
}

/** @param {Request} request */
const languageOf = (request) => LANGUAGES.find((each) => request.headers.get('accept-language')?.startsWith(each))

/** The body as text, or undefined once it is known to be too large. @param {Request} request */
async function readBody(request) {
  if (Number(request.headers.get('content-length')) > MAX_BODY_BYTES) return undefined
  const chunks = []
  let size = 0
  for (const reader = request.body?.getReader(); reader;) {
    const { done, value } = await reader.read()
    if (done) break
    if ((size += value.byteLength) > MAX_BODY_BYTES) return undefined
    chunks.push(value)
  }
  return new TextDecoder().decode(Buffer.concat(chunks))
}
