// Records a fork's parent where dsh's header does not. Python reads the record, in `sessions/forks.py`.

import { hash } from 'node:crypto'
import fs from 'node:fs'
import { join } from 'node:path'
import { isSubagent } from './roster.mjs'

/**
 * Fork a session. The record is written as dsh creates the fork, so a crash cannot leave a fork's log without it.
 * @param {import('./services.mjs').Services} dsh @param {string} sessionId @param {number} atSeq @returns {Promise<string>}
 */
export async function forkAndRecord(dsh, sessionId, atSeq) {
  const controller = await dsh.get('sessionController')
  const cutAt = (await dsh.read(sessionId)).events[atSeq]?.time
  const stopListening = dsh.ctx.on('session/created', dsh.report.guard('recording a fork', (/** @type {Shim.Session} */ session) => {
    const isOurs = !isSubagent(session) && session.inheritedEventCount === atSeq + 1 && session.snapshotEvents()[atSeq].time === cutAt
    if (!isOurs || session.header.parentSession) return
    const folder = join(dsh.report.folder, 'forks')
    const file = join(folder, `${hash('sha256', session.header.id)}.json`)
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 })
    fs.writeFileSync(`${file}.tmp`, JSON.stringify({ version: 1, parentId: sessionId }), { mode: 0o600, flush: true })
    fs.renameSync(`${file}.tmp`, file)
  }))
  try {
    return (await controller.fork({ sessionId, atSeq })).sessionId
  } finally {
    stopListening()
  }
}
