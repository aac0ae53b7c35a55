/** The shapes that cross the bridge. dsh ships no types, so its own objects are `any`. */
declare namespace Shim {
  type Context = any
  type Session = any
  type Handlers = Record<string, (params: any) => unknown>

  interface LogEvent { type: string; time: number; data: any }
  interface Message { id: string; source: { kind: string } }
  interface LiveSession { id: string; rootId: string; turn: number; step: number; workspace?: string; cwd?: string }
  interface Call { id: string; name: string; at: number; arguments: Record<string, unknown>; cut: string[]; session: LiveSession; inPersistentShell: boolean }
  interface Result { at?: number; isError?: boolean; exitCode?: number | null; output?: string; jobId?: string; leftoverJobId?: string }
  interface Event { name: string; session?: LiveSession; ending?: string; call?: Call; result?: Result; inTime?: string[] }

  interface Feature { isForWeb?: boolean; parts: string[]; operations: string[] }

  interface Manifest {
    version: string
    plugins: DshRecovery.Status['plugins']
    ignoredSettings: string[]
    tools: Array<{ name: string; description: string; parameters: object }>
    commands: Array<{ name: string; descriptions: Record<string, string>; hint: string; answersAfterCrash: boolean }>
    routes: Record<string, 'GET' | 'POST'>
    /** The plugin behind each name that is registered with one of dsh's services. */
    owners: Record<string, Record<string, string>>
    ui: Record<string, string>
    events: string[]
    holdMs: number
  }

  interface Status extends Omit<DshRecovery.Status, 'ui' | 'needs'> {
    version: 1
    dshVersion: string | null
    pid: number
    profile: string
    startedAt: number
    sidecarPid: number | null
    restarts: number
    lastExit?: string
    faults: Record<string, { count: number; last: string }>
  }
}

interface Window {
  __ModuleLoader__: {
    load(module: { id: string; factory(require: (name: string) => any): { apply(root: any): void } }): void
  }
}
