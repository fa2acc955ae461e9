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
 * @property {boolean} [partial]
 * @property {boolean} [mistake]
 * @property {boolean} [resumable]
 * @property {string} [cleared]
 * @property {{as: string, reason?: string, ended: string, resumed: string}[]} [earlier]
 * @property {{total: number, done: number, running: number, cached: number, attempts: number, speculative: number}} tasks
 * @property {{host: number, rack: number, remote: number}} locality
 * @property {number} rejects
 * @property {Record<string, number> | null} counters
 * @property {{slot_seconds: number, read_bytes: number, written_bytes: number}} cost
 * @property {number} progress
 * @property {{done: number, expected: number}} [pages]
 * @property {number} [seconds_left]
 * @property {string} [function]
 * @property {number} [version]
 * @property {string[] | null} outputs
 * @property {string} [printed]
 * @property {StepStatus[]} [steps]
 * @property {Stage[]} [stages]
 * @property {string} submitted
 * @property {string} [started]
 * @property {string} [ended]
 */

/** @typedef {{name: string, function: string, needs?: string[], output?: string, state: string, progress: number}} StepStatus */
/** @typedef {{number: number, step?: string, name: string, round?: number, total: number, done: number}} Stage */
/** @typedef {{stage: number, task: number, worker: string, host: string, outcome: string, backup?: boolean, error?: string, started: string, ended?: string}} Attempt */
/** @typedef {Attempt & {text: string}} Log */

/** @typedef {Record<string, unknown>} Fields */
/** @typedef {Fields & {name?: string, function?: string, input?: string[], output?: string, options?: Fields, repeat?: Fields}} Step */
/** @typedef {Step & {steps?: Step[]}} Spec */
/** @typedef {{type?: string | string[], description?: string, $ref?: string, properties?: Record<string, Schema>}} Schema */

/** @typedef {{name: string, host: string, rack: string, alive: boolean, draining?: boolean, bytes: number, free?: number, full?: boolean}} Store */
/** @typedef {{id: string, host: string, platform: string, slots: number, running: number, memory: number, state: string, heard?: string}} Worker */
/** @typedef {{path: string, state: string, replicas: number, wanted: number}} DamagedFile */
/** @typedef {{kind: string, message: string, files?: DamagedFile[]}} Warning */
/** @typedef {{at: number, waiting: number, running: number, workers: number, wanted: number}} Sample */

/**
 * @typedef {object} Cluster
 * @property {Store[] | null} stores
 * @property {Worker[] | null} workers
 * @property {Worker[]} [lost]
 * @property {{jobs: number, waiting: number, running: number, task_seconds: number}} queue
 * @property {{files: number, lost: number, named?: DamagedFile[]}} [damage]
 * @property {{what: string, tasks: number, done: number, waiting?: string}[]} [upkeep]
 */

/** @typedef {{id: string, offset: number, length: number, packed?: boolean, replicas: {store: string, host?: string, rack?: string, missing?: boolean}[] | null}} Block */
/** @typedef {{removed: string, path: string, in_trash: string, files: number, size: number}} Removal */

/**
 * @typedef {object} FileInfo
 * @property {string} path
 * @property {string} name
 * @property {"file" | "folder"} type
 * @property {number} size
 * @property {number} [files]
 * @property {string} modified
 * @property {string} [sum]
 * @property {number} [replicas]
 * @property {number} [available]
 * @property {string} [damage]
 * @property {Block[]} [blocks]
 */

/** @typedef {{name: string, type: string, help?: string, default?: string, choices?: string[], required?: boolean, code?: boolean}} Option */
/** @typedef {{upload?: string, schedule?: string, zone?: string}} Trigger */
/** @typedef {{job: string, version: number, trigger?: string, files?: number, state: string, error?: string, outputs?: string[], submitted: string, notice?: string}} Run */

/**
 * @typedef {object} Func
 * @property {string} name
 * @property {string} [summary]
 * @property {Option[]} [options]
 * @property {boolean} [ships]
 * @property {boolean} [restricted]
 * @property {boolean} [no_input]
 * @property {boolean} [no_output]
 * @property {number} [version] of one that is deployed, as is the rest
 * @property {string} [owner]
 * @property {string} [deployed]
 * @property {Trigger} [trigger]
 * @property {boolean} [paused]
 * @property {string[]} [notes]
 * @property {string} [signing_key]
 * @property {Spec} [definition]
 * @property {number[]} [versions]
 * @property {string} [next_tick]
 * @property {number} [backlog]
 * @property {string} [problem]
 * @property {Run[]} [runs]
 */

/** @typedef {{name: string, versions?: number, ttl?: string, created: string, bytes: number, rows: number, runs: number}} Table */
/** @typedef {{row?: string, row_base64?: string, columns: Record<string, string>, columns_base64?: Record<string, string>}} Row */
/** @typedef {{name: string, state: string, read: string[] | null, write: string[] | null, code: boolean, created: string, expires?: string, token?: string}} Token */
/** @typedef {{name: string, read_only: boolean, scoped?: boolean, read?: string[], write?: string[], code?: boolean}} Session */
/** @typedef {{detail?: string, errors?: {location?: string, message: string}[]}} Problem */

/**
 * @template T
 * @typedef {{items: T[], next?: string}} List
 */

/**
 * A View fills the page, and keeps it fresh until the signal is aborted.
 * @typedef {(page: HTMLElement, argument: string, signal: AbortSignal) => Promise<void>} View
 */

export {};
