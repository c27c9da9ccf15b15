/** What to look for in each language's inline code. Except where noted, a pattern sees the code with its strings blanked. */

export interface Language {
  /** Finds comments, strings and regular expressions. Without it, nothing is blanked. */
  readonly tokens?: RegExp
  /** The parts of a string that are run as code, given the letters before its quote. */
  readonly interpolations: (token: string) => RegExp | undefined
  /** Expressions for the home folder. They are looked for in the code as written. */
  readonly home: RegExp
  /** Finds each use of the environment, up to the name of the variable if one follows. */
  readonly environment: RegExp
  /** Ends where the name of an imported module starts, for languages in which that is a string. */
  readonly imports?: RegExp
  /** Modules and functions that use the network. */
  readonly network: RegExp
  /** Finds each call that starts a program, up to its first argument. */
  readonly starts: RegExp
  /** Code or names that are built as it runs, and other ways around these patterns. */
  readonly hidden: RegExp
  /** Each of these ends where the call's first argument, a file, starts. */
  readonly reads: RegExp
  readonly writes: RegExp
  readonly removes: RegExp
  /** It opens a file for reading or writing, as a later argument or a method says. */
  readonly opens: RegExp
  /** Any other sign that the code changes files. */
  readonly changes: RegExp
}

const any = (...patterns: ReadonlyArray<RegExp>): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join("|"), "g")

const QUOTED = /'(?:\\[\s\S]|[^\\'\n])*'|"(?:\\[\s\S]|[^\\"\n])*"/
const NEVER = /(?!)/g

export const PYTHON: Language = {
  tokens: any(
    /#[^\r\n]*/,
    new RegExp(
      String.raw`(?:\b[rRbBfFtTuU]{1,2})?(?:'''(?:\\[\s\S]|[^\\])*?'''|"""(?:\\[\s\S]|[^\\])*?"""|${QUOTED.source})`,
    ),
  ),
  interpolations: (token) => (/^[rR]?[fFtT]/.test(token) ? /\{(?:[^{}]|\{[^{}]*\})*\}/g : undefined),
  home: any(
    /\b(?:pathlib\.)?Path\.home\(\)|\b(?:os\.path\.)?expanduser\(["']~\/?["']\)/,
    /\b(?:os\.)?(?:environ\[["']HOME["']\]|(?:environ\.get|getenv)\(["']HOME["']\))/,
  ),
  imports: /\bimport_module\(\s*/g,
  environment: /\b(?:environb?(?:\[|\.(?:get|setdefault|pop)\()?|getenvb?\(?|expandvars|dotenv_values)\s*/g,
  network: any(
    /\b(?:import|from)\b[\w ,.]*\b(?:requests|httpx|aiohttp|urllib3|socket|socketserver|ssl|smtplib|ftplib|imaplib|poplib|telnetlib|xmlrpc|webbrowser|websockets?|paramiko|pycurl|grpc|boto3|botocore|psycopg\w*|asyncpg|pymysql|pymongo|redis)\b/,
    /\b(?:import|from) +(?:google\.cloud|azure|docker|kubernetes|github|gitlab|slack_sdk|fabric)\b/,
    /\b(?:urllib(?!\.parse|\.error)|urlopen|urlretrieve|http\.(?:client|server)|from +http +import +(?!HTTPStatus)|open_connection|create_connection)\b/,
  ),
  starts: /\b(?:subprocess\.(?:run|call|check_call|check_output|Popen|getoutput)|_?os\.(?:system|popen))\(\s*/g,
  hidden: any(
    /(?<![.\w])(?:eval|exec|compile|breakpoint|globals|vars(?=\(\)))\s*\(|[=,(]\s*(?:eval|exec|open)\s*(?:[,;)\n]|$)/,
    /\b(?:_getframe|f_(?:builtins|globals|locals)|builtins|attrgetter|methodcaller|ctypes|cffi|pty|pexpect|runpy|pip|keyring|marshal|unsafe_load|create_subprocess_\w+)\b|\bpickle\.loads\b|\bsys\.modules\b(?!\.keys|\))(?<!in sys\.modules)/,
    /\bos\.(?:exec|spawn|posix_spawn|fork|kill|chdir|startfile|putenv)|\b(?:import|from) +(?:sh|git|plumbum)\b/,
    /\bfrom +(?:os|subprocess|shutil|posix) +import\b(?! +(?:path|listdir|getcwd|walk|which)\s*(?:[;\n]|$))|\b(?:os|subprocess|shutil|Path|open) +as\b/,
    /(?:[=(]\s*|\bimport +(?=posix))(?:os|subprocess|shutil|posix)\b(?!\.)|\bsubprocess\.(?!PIPE|STDOUT|DEVNULL|[A-Z]\w+(?:Error|Expired)|\w+\()|\bos\.(?:system|popen)\b(?!\()|getstatusoutput/,
    /[^\0-\x7f]\w*[(.]/,
  ),
  reads: /\b(?:exists|isfile|isdir|listdir|walk|getsize|read_\w+|path\.(?:insert\(\d,|append))\(?\s*/g,
  writes: /\b(?:makedirs|os\.mkdir|chmod|to_(?:csv|json|parquet|excel)|savefig)\(\s*/g,
  removes: /\b(?:rmtree|os\.(?:remove|unlink|rmdir|removedirs))\(\s*|\.(?:unlink|rmdir)\(/g,
  opens: /\b(?:open|(?:Posix)?Path)\(\s*/g,
  changes:
    /\.(?:write_\w+|touch|mkdir|rename|\w*link\w*|truncate|extractall|save\w*)\(|\bshutil\.|\bos\.(?:replace|open)\b|\.replace\([^,()]*\)/,
}

export const JAVASCRIPT: Language = {
  tokens: any(
    /\/\/[^\r\n\u2028\u2029]*|\/\*[\s\S]*?\*\//,
    QUOTED,
    /`(?:\\[\s\S]|[^\\`])*`/,
    /(?<=[(,=:!&|?;]\s{0,8})\/(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^\\/[\n])+\//,
  ),
  interpolations: (token) => (token.startsWith("`") ? /\$\{(?:[^{}]|\{[^{}]*\})*\}?/g : undefined),
  home: /(?:\bos|require\(["'](?:node:)?os["']\))\.homedir\(\)|\bhomedir\(\)|\bprocess\.env\.HOME\b/g,
  environment: /\b(?:process|Bun|Deno|import\.meta)\s*\??\.\s*env\b(?:\.get\(|\??\.|\[)?/g,
  imports: /\b(?:require|import)\s*\(\s*|\b(?:from|import)\s*(?=["'])/g,
  network: /\b(?:fetch|WebSocket|EventSource|XMLHttpRequest)\b|\b(?:Bun|Deno)\.(?:connect|serve|listen)/g,
  starts: /(?:(?<!\.)\bexec|\b(?:execSync|execFile|execFileSync|spawn|spawnSync|fork))\s*\(\s*/g,
  hidden: any(
    /\b(?:eval|Function|Reflect|Worker|getBuiltinModule)\b|\.constructor\b(?!\.name)|\b(?:global|globalThis|process|fs|module)\s*\[|\\u/,
    /\bprocess\b(?!\s*\.)|\bprocess\.(?:binding|dlopen|kill|chdir|mainModule|report|loadEnvFile|execve)|\b(?:global|globalThis|this)\b(?!\.)|\bmodule\.(?!exports)/,
    /\brequire\b(?!\s*\(|\.resolve|\s*=\s*createRequire)|\b(?:Bun|Deno)\.(?:\$|Command|run)|\b\w+Sync\s*(?::|as\b)/,
  ),
  reads: /\b(?:(?:readFile|readdir|stat|exists|access)(?:Sync)?|createReadStream|Bun\.file)\(\s*/g,
  writes:
    /\b(?:(?:writeFile|appendFile|writeTextFile|mkdir|truncate|chmod)(?:Sync)?|createWriteStream|Bun\.write)\(\s*/g,
  removes: /\b(?:(?:rm|rmdir|unlink|emptyDir|rimraf)(?:Sync|\.sync)?|removeSync)\(\s*/g,
  opens: /\bopen(?:Sync)?\(\s*/g,
  changes: /\b(?:copyFile|cp|rename|symlink|link)(?:Sync)?\(/,
}

export const RUBY: Language = {
  tokens: any(/(?<=^|\s)#(?!\{)[^\n]*/, QUOTED),
  interpolations: (token) => (token.startsWith('"') ? /#\{[^}]*\}?/g : undefined),
  home: /\bDir\.home\b|\bENV\[["']HOME["']\]/g,
  environment: /\bENV\b(?:\[|\.fetch\()?/g,
  imports: /\b(?:require|require_relative|(?<![.\w])load)\b[( ]*/g,
  network: /\b(?:Net::|\w*Socket\b|TCPServer|URI\.open|Faraday|HTTParty|RestClient)/g,
  starts: /\b(?:system|exec|spawn|popen\w*|capture[23]e?)\b[( ]*/g,
  hidden:
    /`|%x|["']\||\b(?:\w*eval|(?:public_|__)?send\w*|const_get|method|binding|syscall|fork|kill|chdir|Open3|PTY|Fiddle|Marshal)\b/g,
  reads: /\b(?:(?:File|IO)\.(?:read\w*|foreach|exist\?)|\w*load_file)[( ]*/g,
  writes: /\b(?:File|IO)\.(?:bin)?write[( ]*/g,
  removes: /\b(?:File\.(?:delete|unlink)|(?:FileUtils\.)?(?:rm(?:_\w+|dir|tree)?|remove_\w+))\b[( ]*/g,
  opens: /\b(?:open|File\.new)\b[( ]*/g,
  changes: /\bFileUtils\b|\.(?:rename|symlink|write)\b/,
}

export const PHP: Language = {
  tokens: any(/(?:\/\/|#)[^\n]*|\/\*[\s\S]*?\*\//, QUOTED),
  interpolations: (token) => (token.startsWith('"') ? /\{?\$[^}"]*/g : undefined),
  home: /\bgetenv\(["']HOME["']\)/g,
  environment: /\b(?:getenv\(?|phpinfo|get_defined_vars)|\$(?:_ENV|_SERVER|GLOBALS)\[?/gi,
  imports: /\b(?:require|include)(?:_once)?\b[( ]*/gi,
  network:
    /\b(?:curl_\w+|p?fsockopen|stream_socket_\w+|socket_\w+|ftp_\w+|mail|mysqli\w*|pg_connect|PDO|dns_get_record|gethostbyname)\b/gi,
  starts: /(?<!>)\b(?:system|exec|shell_exec|passthru|popen|proc_open|pcntl_exec)\s*\(\s*/gi,
  hidden: /`|\$\w+\s*\(|["')]\s*\(|\$\$|\b(?:eval|call_user_func\w*|chdir|posix_kill|putenv|FFI)\b|\barray_map\(\s*"/gi,
  reads: /\b(?:file_get_contents|file_exists|readfile|file)\(\s*/gi,
  writes: /\b(?:file_put_contents|mkdir|touch|chmod)\(\s*/gi,
  removes: /\b(?:unlink|rmdir)\(\s*/gi,
  opens: /\bfopen\(\s*/gi,
  changes: /\b(?:copy|rename|symlink|link)\(/i,
}

/** Perl cannot be split into code and strings without running it, so any word that reaches beyond its input counts. */
export const PERL: Language = {
  interpolations: () => undefined,
  home: NEVER,
  environment: /\bENV\b/g,
  network: /\b(?:socket|connect|gethostbyname)\b/g,
  starts: NEVER,
  hidden: any(
    /`|[@$&*]\{(?![\d\w]+\})|\(\?\??\{|&\$|->|::|\^I|[^\w\s$@%][gimsxr]*e[gimsxre]*\s*(?:[;})]|$|\b(?:if|unless|for|while|and|or)\b)/,
    /\b(?:system|exec|qx|readpipe|eval\w*|do|require|use|\w*open\w*|glob|unlink|rename|\w*link|mkdir|rmdir|ch(?:dir|mod|own|root)|truncate|kill|fork|syscall|ARGV)\b/,
  ),
  reads: NEVER,
  writes: NEVER,
  removes: NEVER,
  opens: NEVER,
  changes: /(?!)/,
}
