// @ts-check
// The parts of the API's answers that the pages use. /openapi.json has the rest.

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {string} name
 * @property {string} owner
 * @property {string} state
 * @property {string} error
 * @property {string} [waiting]
 * @property {string[]} [notes]
 * @property {string} [cleared]
 * @property {{total: number, done: number, running: number, cached: number, attempts: number, speculative: number}} tasks
 * @property {{host: number, rack: number, remote: number}} locality
 * @property {number} rejects
 * @property {Record<string, number> | null} counters
 * @property {{slot_seconds: number, read_bytes: number, written_bytes: number}} cost
 * @property {number} progress
 * @property {{done: number, expected: number}} [pages]
 * @property {number} [seconds_left]
 * @property {string[] | null} outputs
 * @property {Stage[]} [stages]
 * @property {string} submitted
 * @property {string} [started]
 * @property {string} [ended]
 */

/** @typedef {{number: number, step?: string, name: string, round?: number, total: number, done: number}} Stage */
/** @typedef {{stage: number, task: number, worker: string, host: string, outcome: string, backup?: boolean, error?: string, started: string, ended?: string}} Attempt */
/** @typedef {Attempt & {text: string}} Log */
/** @typedef {{name: string, host: string, rack: string, alive: boolean, draining?: boolean, bytes: number, full?: boolean, problem?: string}} Store */
/** @typedef {{id: string, host: string, platform: string, slots: number, running: number, memory: number, state: string, reason?: string}} Worker */
/** @typedef {{stores: Store[] | null, workers: Worker[] | null, queue: {jobs: number, waiting: number, running: number, task_seconds: number, trouble?: string}}} Cluster */
/** @typedef {{at: number, waiting: number, running: number, workers: number, wanted: number}} Sample */
/** @typedef {{id: string, offset: number, length: number, packed?: boolean, replicas: {store: string, host?: string, rack?: string}[]}} Block */
/** @typedef {{path: string, name: string, type: string, size: number, files?: number, modified?: string, replicas?: number, blocks?: Block[]}} FileInfo */
/** @typedef {{name: string, type: string, help?: string, default?: string, choices?: string[], required?: boolean}} Option */
/** @typedef {{name: string, summary?: string, options?: Option[]}} Builtin */

/**
 * @template T
 * @typedef {{items: T[], next?: string}} List
 */

/**
 * A View fills the page, and keeps it fresh until the signal is aborted.
 * @typedef {(page: HTMLElement, argument: string, signal: AbortSignal) => Promise<void>} View
 */

export {};
