//! Every limit and threshold of this crate.

use std::time::Duration;

/// The longest id of an entity, in bytes.
pub(crate) const MAX_ID_BYTES: usize = 4096;

/// The longest id under a metamodel, where it is part of a file's name.
pub(crate) const MAX_TYPED_ID_BYTES: usize = 200;

/// The longest name of a file that the usual file systems take.
pub(crate) const MAX_FILE_NAME_BYTES: usize = 255;

/// The longest name of a type, property, run, agent or user, in bytes.
pub(crate) const MAX_NAME_BYTES: usize = 1024;

/// How deep arrays and objects may nest in arguments and files.
pub(crate) const MAX_NESTING: usize = 64;

/// The most values in JSON that a caller sends.
pub(crate) const MAX_JSON_VALUES: usize = 500_000;

/// How deep an event may nest: a value, with room for the fields and the message that hold it.
pub(crate) const MAX_STORED_NESTING: usize = 96;

/// How deep an event that is already in a log may nest.
pub(crate) const MAX_READ_NESTING: usize = 127;

/// What a revert may add to a version: the name of its cause, and a seq.
pub(crate) const REVERT_ROOM_BYTES: usize = MAX_NAME_BYTES + 512;

/// A step that was served more bytes of ids than this is split, so that each part fits an event.
pub(crate) const MAX_SERVED_BYTES: usize = 4 << 20;

/// The longest search query or filter, in bytes.
pub(crate) const MAX_QUERY_BYTES: usize = 256 << 10;

/// A question's words beyond this many count for its meaning alone.
pub(crate) const MAX_QUESTION_WORDS: usize = 256;

/// The largest note.
pub const MAX_NOTE_BYTES: usize = 2 << 20;

/// The most summaries that merges add to one note.
pub(crate) const MAX_EVIDENCE_UPDATES: usize = 5;

/// A text is embedded, and a long one is recalled, in passages of up to this many bytes.
pub(crate) const PASSAGE_BYTES: usize = 800;

/// No more of a message's passages are embedded. The rest is found by its words.
pub(crate) const MAX_MESSAGE_PASSAGES: usize = 24;

/// A memory of up to this many bytes is recalled whole, and a longer one by passage.
pub(crate) const WHOLE_MEMORY_BYTES: usize = 1200;

/// The most tags of a memory, and the most files.
pub const MAX_MEMORY_LABELS: usize = 100;

/// The most bytes of a memory's title, and of the reason for forgetting one.
pub(crate) const MAX_TITLE_BYTES: usize = 2000;

/// The most pieces of guidance in the research agent's preferences, and the most characters of a
/// title and of a detail.
pub(crate) const MAX_MEMORY_ENTRIES: usize = 24;
pub(crate) const MAX_GUIDANCE_TITLE_CHARS: usize = 80;
pub(crate) const MAX_GUIDANCE_DETAIL_CHARS: usize = 4000;

/// Synthesis remembers having considered this many turns.
pub(crate) const CONSIDERED_TURNS: usize = 200;

/// The most wildcards in one glob.
pub(crate) const MAX_WILDCARDS: usize = 10;

/// The most memory that a user's regular expression may take once it is compiled.
pub(crate) const MAX_COMPILED_PATTERN_BYTES: usize = 64 << 20;

/// The longest recurrence rule.
pub(crate) const MAX_RECURRENCE_BYTES: usize = 4096;

/// The most days and positions that are tried for a rule's next occurrence. The whole calendar has
/// fewer days.
pub(crate) const MAX_RECURRENCE_STEPS: usize = 4_000_000;

/// The deepest trace. JSON readers give up on trees that are much deeper.
pub const MAX_TRACE_DEPTH: usize = 400;

/// How deep the includes of a metamodel may nest.
pub(crate) const MAX_INCLUDE_DEPTH: usize = 32;

/// How many versions of the metamodel a process keeps parsed.
pub(crate) const PARSED_SCHEMAS: usize = 8;

/// How long a script may run, and a rule's script on one entity.
pub(crate) const SCRIPT_TIME: Duration = Duration::from_secs(30);
pub(crate) const RULE_TIME: Duration = Duration::from_secs(5);

/// The most memory that a script may use, and the most that it may print or pass in one value.
pub(crate) const SCRIPT_MEMORY_BYTES: usize = 512 << 20;
pub(crate) const SCRIPT_OUTPUT_BYTES: usize = 128 << 20;

/// The longest script. Compiling is outside its memory, and takes many times its length.
pub(crate) const MAX_SCRIPT_BYTES: usize = 4 << 20;

/// The most that the length of a text times that of a repeated `[set]` in a pattern may come to.
pub(crate) const MAX_SET_STEPS: u64 = 1 << 32;

/// The most steps in a chain of automations.
pub(crate) const MAX_CHAIN_STEPS: usize = 50;

/// What the automations of one write may take together: the time of their scripts, during which
/// other writers may wait, and the number and the size of their writes.
pub(crate) const AUTOMATION_TIME: Duration = Duration::from_secs(5);
pub(crate) const MAX_AUTOMATION_WRITES: usize = 1000;
pub(crate) const AUTOMATION_BYTES: usize = 64 << 20;

/// A reply names this many of those writes, and of the actions that failed.
pub(crate) const TOLD_AUTOMATION_WRITES: usize = 10;

/// The most templates that one action's placeholders may choose among.
pub(crate) const MAX_TEMPLATE_VARIANTS: usize = 1000;

/// A Lua table with holes is an array if none of its keys is higher.
pub(crate) const MAX_LUA_ARRAY: usize = 100_000;

/// The most values in one YAML document. Each takes some hundred bytes, however short it is.
pub(crate) const MAX_YAML_VALUES: usize = 1_000_000;

/// The most values, and bytes of text, that the aliases of one YAML document may copy.
pub(crate) const MAX_ALIASED_NODES: usize = 100_000;
pub(crate) const MAX_ALIASED_BYTES: usize = 16 << 20;

/// `blame` looks for the shortest edit where that takes no more than this many lines.
pub(crate) const SEARCHED_EDIT_LINES: usize = 1000;

/// An audit record's strings are cut to this many characters.
pub(crate) const MAX_AUDIT_CHARS: usize = 1024;

/// A longer word is indexed by its start.
pub(crate) const MAX_TERM_CHARS: usize = 128;

/// A text's language is judged by this many of its first words.
pub(crate) const LANGUAGE_WORDS: usize = 200;

/// A search among few documents waits for this much other text to be indexed, and for no more.
pub(crate) const UNINDEXED_BYTES: u64 = 1 << 20;

/// A query's words beyond this many are matched exactly, and not by glob or edit distance.
pub(crate) const MAX_EXPANDED_WORDS: usize = 64;

/// A projection is saved once it is this many events past its checkpoint.
pub(crate) const CHECKPOINT_EVENTS: u64 = if cfg!(test) { 5 } else { 1000 };

/// The same in a process that ends soon, with one more for every so many bytes of the checkpoint.
pub(crate) const BRIEF_CHECKPOINT_EVENTS: u64 = 128;
pub(crate) const BYTES_SAVED_FOR_A_FOLD: u64 = 16 << 10;

/// Documents are moved from memory to the search index once there are this many.
pub(crate) const INDEX_DOCUMENTS: usize = if cfg!(test) { 4 } else { 500 };

/// The cache is filled this many events at a time.
pub(crate) const FILL_EVENTS: u64 = 100_000;

/// The timeline notes the time once in this many events.
pub(crate) const TIMELINE_STRIDE: u64 = if cfg!(test) { 4 } else { 256 };

/// It notes the extent of a commit with more events than this. That of a shorter one is found by
/// reading them.
pub(crate) const SHORT_COMMIT_EVENTS: u64 = if cfg!(test) { 4 } else { 16 };

/// A process remembers the context events of this many authors.
pub(crate) const REMEMBERED_AUTHORS: usize = 4096;

/// The longest text that can be erased.
pub const MAX_SECRET_BYTES: usize = 64 << 10;

/// The longest line of an exported log: the largest event, once escaped and once in Base64.
pub(crate) const MAX_ARCHIVE_LINE_BYTES: u64 = 192 << 20;

/// How much of an exported log is written at a time.
pub(crate) const ARCHIVE_BATCH_BYTES: usize = 1 << 19;

/// A request that is sent again is known for one as long as it is among this many latest.
pub(crate) const REMEMBERED_REQUESTS: usize = 50_000;

/// How often a node decides again when another has written first, and how long it waits for its own
/// other threads.
pub(crate) const UPSTREAM_ATTEMPTS: usize = 8;
pub(crate) const UPSTREAM_PATIENCE: Duration = Duration::from_secs(30);

/// Fewer documents to compare with a question are not worth another thread.
pub(crate) const SHARED_DOCUMENTS: usize = 1000;

/// The most keys that are looked at before a script's loops. A script that goes through more counts
/// as resting on chance.
pub(crate) const WATCHED_KEYS: usize = 5_000_000;

/// How long a vector waits for another process to append its own, before it is kept in memory
/// alone.
pub(crate) const APPEND_PATIENCE: Duration = Duration::from_millis(50);

/// How long a process that must empty the cache waits for another that is doing so.
pub(crate) const EMPTYING_PATIENCE: Duration = Duration::from_secs(10);
pub(crate) const LOCK_POLL: Duration = Duration::from_millis(1);

/// The most texts of one note that the gate judges.
pub(crate) const JUDGED_TEXTS: usize = 200;

/// The longest query in SQL.
pub(crate) const SQL_TEXT_BYTES: usize = 256 << 10;

/// The most memory that SQLite takes, for all the queries of a process together.
pub(crate) const SQL_MEMORY_BYTES: usize = 512 << 20;

/// The most that the rows of one result take.
pub(crate) const SQL_ANSWER_BYTES: usize = 256 << 20;

/// The largest value in a query. The JSON of the largest event fits.
pub(crate) const SQL_VALUE_BYTES: usize = 64 << 20;

/// Of the edits that wrote a line in any file, `why` ranks the latest this many.
pub(crate) const WHY_CANDIDATES: usize = 500;

/// It reads the best this many.
pub(crate) const WHY_READ_CANDIDATES: usize = 20;

/// How much of a prompt it gives.
pub(crate) const WHY_PROMPT_CHARS: usize = 4000;

/// The most exposures in a report.
pub(crate) const INCIDENT_EXPOSURES: usize = 500;

/// How many of each exposed run's next calls it lists.
pub(crate) const INCIDENT_CALLS: usize = 12;

/// How much of the arguments of each.
pub(crate) const INCIDENT_CALL_CHARS: usize = 240;

/// A smaller file in the cache is read, and not mapped.
pub(crate) const MAPPED_BYTES: u64 = if cfg!(test) { 100 } else { 1 << 16 };

/// The most threads that embed at once.
pub(crate) const EMBEDDING_THREADS: usize = 4;

/// No more documents than this are embedded without asking whether another process is at them.
pub(crate) const FEW_UNEMBEDDED: usize = 8;

/// How long the rest are left to that process. It may have been stopped.
pub(crate) const EMBEDDER_PATIENCE: Duration = Duration::from_secs(2);

/// A process that ends soon goes through this much of the vectors itself, and otherwise saves their places.
pub(crate) const UNPLACED_VECTOR_BYTES: usize = if cfg!(test) { 200 } else { 1 << 18 };
