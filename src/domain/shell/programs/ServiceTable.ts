/**
 * The clients of remote services, and which of their verbs only read. To add one, give its names, the words that lead
 * to its verbs, the verbs that read, and the options and variables that point it at another server.
 */

export interface Service {
  readonly names: string
  /** What a message says that it acts on. */
  readonly actsOn: string
  /** Words that are followed by a further subcommand, as `pr` in `gh pr view`. The first other word ends the verb. */
  readonly groups?: string
  /** Quiet verbs, with commas between them. `a|b` is either word, and `*` is any text. */
  readonly reads: string
  /** Verbs that do more than read but destroy and publish nothing. A yes covers that verb for the session. */
  readonly askOnce?: string
  /** The options that may come before the verb, and the short ones that take a value anywhere. */
  readonly valued?: string
  readonly flags?: string
  /** Options that name another server, or write or run something. `*` is any text. */
  readonly unsafe?: string
  /** Options whose value is a file or a folder that it writes. */
  readonly writes?: string
  readonly variables?: RegExp
  /** The patterns below are tested on the verb followed by its arguments. This one finds what prints a credential. */
  readonly secret?: RegExp
  /** This finds what may show a secret among much else, such as a container's environment. */
  readonly maybeSecret?: RegExp
  /** This finds an argument that chooses another server. */
  readonly elsewhere?: RegExp
  readonly deletes?: RegExp
  /** Finds a bucket or a project that anyone could own, and whose owner sees requests. It is asked about if a request may carry data. */
  readonly place?: RegExp
  /** The URLs that it may be given. Any other is another server. */
  readonly ownUrl?: RegExp
}

/** `--repo HOST/OWNER/NAME` chooses the server, and so does such an operand. */
const otherHost = (own: string): string =>
  String.raw`(?:\s-\w*R[ =]?|\s--repo[ =]|^repo (?:.* )?)(?![ =]|(?:https://)?${own}\.com/)`
/** The jq that these clients embed can read the environment. */
const JQ_ENVIRONMENT = String.raw`\s(?:-\w*q|--jq).*(?:(?<![\w."])env\b|\$ENV\b)|\s-\w*qenv\b`

const COMPOSE_READS = "ps|ls|logs|top|images|port|version|stats|events|config"
const COMPOSE_ASK_ONCE = "up|down|build|start|stop|restart|pull"
const DOCKER = {
  actsOn: "containers, which can reach beyond the workspace",
  valued:
    "-c --context -l --log-level -f --file -p --project-name --profile --env-file --project-directory --progress --ansi",
  flags: "-D --debug",
  unsafe: `-H --host --config --tls* --url --identity --ssh --root --runroot --runtime* --conmon --hooks-dir --module --out
    -o --output --secret --allow --iidfile --metadata-file --cache-to --build-context --volumes --rmi --environment`,
  variables: /^(?:DOCKER_(?!BUILDKIT$|DEFAULT_PLATFORM$)|CONTAINERS?_|PODMAN_|BUILDX_|BUILDKIT_HOST|COMPOSE_FILE)/,
  // `inspect` and `config` show the environment, unless they are asked for a part that cannot hold it.
  maybeSecret:
    /^(?:container |image )?inspect (?!(?:[\w.-]+ )*(?:-f|--format)[ =](?:\{\{ ?(?:json )?\.(?:State|NetworkSettings|Id|Name|Image|Created|RestartCount|Size)[\w.]* ?\}\}[ :]*)+(?: \w[\w.:/-]*)*$)|^(?:compose )?config(?! (?:-q|--quiet|--services|--profiles|--images)$)/s,
  deletes: /^(?:compose )?(?:down .*(?<= )-\w*v|up .*(?<= )(?:-\w*V|--renew))/s,
}

const KUBERNETES_VARIABLES = /^(?:KUBE(?:CONFIG|RC|RNETES_|CTL_)|HELM_(?!NAMESPACE$))/

export const SERVICES: ReadonlyArray<Service> = [
  {
    names: "gh",
    actsOn: "GitHub",
    groups:
      "pr issue run workflow repo release search auth label cache ruleset project secret variable org extension config gist",
    reads: `pr|issue|run|workflow|repo|release|ruleset|project list|ls|view, pr status|checks|diff, issue status, run watch,
      label|cache|secret|variable|org|extension|config|gist list|ls, project item-list|field-list, search *, auth status,
      config get, status, version, api`,
    askOnce: "pr checkout, run download|rerun, release download",
    valued: "-R --repo -q -L -S -s -b -B -H -A -a -l -u -e -j -f -F -X",
    unsafe: "--hostname --web --clobber",
    writes: "-D --dir -O --output",
    variables: /^GH_(?:HOST|REPO|CONFIG_DIR|BROWSER|PATH)$/,
    secret: new RegExp(
      `^config get .*token|^auth (?:token|git-credential|status .*(?<= )(?:-\\w*t|--show-token))|${JQ_ENVIRONMENT}`,
      "s",
    ),
    elsewhere: new RegExp(`${otherHost("github")}(?:[^\\s/]+/[^\\s/]+/|[\\w.-]+(?:@|:\\S))|^auth status .*-\\w*h`, "s"),
    ownUrl: /^https:\/\/(?:api\.)?github\.com\//,
  },
  {
    names: "glab",
    actsOn: "GitLab",
    groups: "mr issue ci pipeline repo release label auth variable schedule",
    reads:
      "mr|issue|ci|pipeline|repo|release|label|schedule list|ls|view, mr diff, ci status|trace, repo search, auth status, version, api",
    askOnce: "mr checkout, ci retry|lint",
    valued: "-R --repo -F -f -H -X",
    unsafe: "--hostname --web",
    variables: /^(?:GITLAB_(?:\w*HOST|UR[IL]|REPO)|GL_HOST|GLAB_CONFIG_DIR)$/,
    secret:
      /^variable (?:get|list|export)|^auth status .*(?<= )(?:-\w*t|--show-token)|^api .*\/(?:variables|triggers)\b/s,
    elsewhere: new RegExp(`${otherHost("gitlab")}[^\\s/]+[.:@]|^auth status .*-\\w*h`, "s"),
    ownUrl: /^https:\/\/gitlab\.com\//,
  },
  {
    names: "aws",
    actsOn: "AWS",
    groups: `acm apigateway apigatewayv2 athena autoscaling ce cloudformation cloudfront cloudtrail cloudwatch configure dynamodb
      ec2 ecr ecs efs eks elasticache elb elbv2 events iam kinesis kms lambda logs organizations rds route53 s3 s3api
      secretsmanager ses sns sqs ssm stepfunctions sts`,
    reads: `* describe-*|list-*, s3 ls, sts get-caller-identity, logs tail|filter-log-events|get-log-events, configure list,
      cloudwatch get-metric-*, ce get-*, iam get-role|get-user|get-policy*|get-role-policy, cloudtrail lookup-events,
      s3api head-*|get-bucket-*`,
    valued: "--profile --region --output --query --color --cli-read-timeout --cli-connect-timeout",
    flags: "--no-cli-pager --no-paginate",
    // It accepts any unambiguous start of an option's name.
    unsafe: "--e --en --end --endp* --ca --ca-* --no-v* --deb* --cli-i*",
    variables: /^AWS_(?:ENDPOINT_URL\w*|\w+_FILE|CA_BUNDLE|DATA_PATH|ACCESS_KEY_ID|\w+_URI|\w+_ENDPOINT)$/,
    secret:
      /^(?:secretsmanager \S*get-secret|ssm get-param.* --with-d|ecr get-(?:login|auth)|sts (?:assume|get-(?:session|federation))|eks get-token|kms decrypt|configure (?:export|get \S*(?:secret|token)))/s,
    maybeSecret:
      /^(?:lambda list-(?:functions|versions)|ecs describe-task-definition|ec2 describe-(?:instance-attribute|launch-template-v|vpn-conn|spot)|autoscaling describe-launch|ssm list-command|cloudfront list-dist)/,
    place: /(?<=s3:\/\/|--bu\w*[ =])[^\s/]+/g,
    ownUrl: /^s3:\/\//,
  },
  {
    names: "gcloud",
    actsOn: "Google Cloud",
    groups: `addresses app artifacts auth backups buckets builds clusters components compute config configurations container
      databases disks dns docker firewall-rules functions iam images instances jobs logging logs machine-types managed-zones
      networks node-pools operations projects pubsub record-sets regions repositories revisions roles run secrets
      service-accounts services sql storage subnets subscriptions topics versions zones`,
    reads:
      "* list|describe|get-iam-policy, config get|get-value, logging read, * logs read|tail, builds log, storage ls, version",
    valued: "--project --account --configuration --format --verbosity",
    flags: "-q --quiet",
    unsafe: "--flags-file --log-http --access-token-file --impersonate* --billing* --trace*",
    variables: /^(?:CLOUDSDK_|GOOGLE_APPLICATION_CREDENTIALS)/,
    secret: /^(?:auth .*print-\w+-token|secrets versions access|config config-helper)/,
    maybeSecret:
      /^(?:run|functions|app|builds|container clusters|compute instances|auth)\b.* describe|^(?:run|functions|builds|container clusters|compute instances) .*--format[ =](?:json|yaml)/s,
    place: /(?<=gs:\/\/|--project[ =]|projects\/)[^\s/]+/g,
    ownUrl: /^gs:\/\//,
  },
  {
    names: "az",
    actsOn: "Azure",
    groups: `account acr activity-log aks appservice assignment deployment disk functionapp group keyvault monitor network nodepool
      nsg plan postgres flexible-server public-ip resource role server sql db storage subnet vm vmss vnet webapp`,
    reads: "* list|show|list-locations|list-sizes, version",
    valued: "-o --output --subscription --query",
    flags: "--only-show-errors",
    unsafe: "--deb*",
    variables: /^AZURE_(?:CONFIG_DIR|EXTENSION_\w+|CLOUD_\w+)$/,
    secret:
      /^(?:account get-access-token|keyvault secret (?:show|download)|acr credential|storage account (?:keys|show-conn))/,
    // A value that starts with `@` is read from a file, and a deployment keeps its parameters.
    maybeSecret: /[ =]@|^deployment .*show/,
  },
  {
    names: "kubectl oc",
    actsOn: "a cluster",
    groups: "config auth rollout",
    reads: `get, describe, logs, top, events, explain, wait, version, api-resources, api-versions, cluster-info,
      config current-context|get-contexts|get-clusters, auth can-i|whoami, rollout status|history`,
    askOnce: "port-forward",
    valued: "-n --namespace --context --cluster --request-timeout -o --output -l --selector -c -L",
    flags: "-A --all-namespaces",
    unsafe: `-s --server --kubeconfig --kuberc --token --user* --password --as --as-* --cert* --client-* --insecure* --tls*
      --proxy* --cache-dir --log-* --profile* -v --v --raw -k --kustomize --filename --address --output-directory`,
    variables: KUBERNETES_VARIABLES,
    secret:
      /^get (?=(?:.*[ ,])?secrets?\b(?!-))(?:.* )?(?:-\w*o|--output|--template)(?![ =]?(?:name|wide)\b)|^config view .*--(?:raw|flatten)|^create token/is,
    maybeSecret:
      /^(?:get|describe|wait) (?:.*[ ,])?(?:secrets?\b(?!-)|-[Aw]*f)|(?:template|jsonpath|columns)-file|^cluster-info .*dump|^config view/is,
  },
  {
    names: "helm",
    actsOn: "a cluster",
    groups: "repo search get show dependency plugin",
    reads: "list|ls|status|history|version|lint|template, repo|dependency|plugin list, search repo, show *",
    askOnce: "repo update, dependency build|update",
    valued: "-n --namespace --kube-context -f",
    unsafe: `--kubeconfig --kube-a* --kube-token --kube-ca* --kube-insecure* --kube-tls* --repo* --registry-config --post-render*
      --set-file --output-dir --enable-dns --dependency-update --dry-run --validate`,
    variables: KUBERNETES_VARIABLES,
    maybeSecret: /^get |^status .*(?<= )(?:-o|--output|--debug)/s,
  },
  {
    ...DOCKER,
    names: "docker podman nerdctl",
    groups: "compose container image network volume context system buildx",
    reads: `ps|images|logs|top|port|stats|diff|events|inspect|version|info, container ls|list|ps|logs|top|port|stats|inspect,
      image|network|volume ls|list, image|network inspect, context ls|list|show, system df|info, buildx ls|version,
      compose ${COMPOSE_READS}`,
    askOnce: `build|pull|start|stop|restart, buildx build, compose ${COMPOSE_ASK_ONCE}`,
  },
  { ...DOCKER, names: "docker-compose podman-compose", reads: COMPOSE_READS, askOnce: COMPOSE_ASK_ONCE },
  {
    names: "terraform tofu",
    actsOn: "real infrastructure",
    groups: "state workspace providers",
    // A plan runs the project's providers with the user's credentials, as a test runs the project's code.
    reads: "version, validate, plan, graph, providers, providers schema, state list, workspace list|show",
    askOnce: "init, get",
    unsafe: "-backend-config -from-module -migrate-state -plugin-dir -generate-config-out -state -force-copy",
    writes: "-out --out",
    maybeSecret: /^(?:output|show|console|state (?:show|pull))/,
    variables: /^TF_(?:CLI_|DATA_DIR|LOG|PLUGIN_|REATTACH|HTTP_|CLOUD_)/,
  },
  {
    names: "pulumi",
    actsOn: "real infrastructure",
    groups: "stack",
    reads: "version, whoami, stack ls",
    askOnce: "preview",
    secret: /--show-secrets/,
    variables: /^PULUMI_/,
  },
  {
    names: "fly flyctl",
    actsOn: "Fly.io",
    groups: "apps machine machines auth",
    reads: "status, logs, version, apps|machine|machines list, auth whoami",
    valued: "-a --app",
    secret: /^auth token/,
    maybeSecret: /\s(?:-j|--json)/,
    variables: /^FLY_\w*(?:URL|DIR)$/,
  },
  {
    names: "heroku",
    actsOn: "Heroku",
    reads: "logs, ps, apps, apps:info, releases, status, version",
    secret: /^(?:auth:token|config(?::get)?(?: |$))/,
    variables: /^HEROKU_\w*(?:HOST|URL)$/,
  },
  { names: "vercel", actsOn: "Vercel", reads: "ls|list|logs|whoami", unsafe: "--api -Q --global-config -t --token" },
  {
    names: "wrangler",
    actsOn: "Cloudflare",
    groups: "deployments versions",
    reads: "whoami, deployments|versions list",
    askOnce: "types, dev",
    unsafe: "-r --remote --tunnel",
    variables: /^(?:CLOUDFLARE|CF|WRANGLER)_\w*(?:URL|DOMAIN)$/,
  },
  {
    names: "systemctl",
    actsOn: "this machine's services",
    reads: "status, is-*, list-*",
    flags: "--user --no-pager -l --full -q --quiet",
    valued: "-n -t -o",
    unsafe: "-H --ho* -M --ma* --ro* --im*",
  },
  {
    names: "brew",
    actsOn: "the software installed on this machine",
    groups: "services",
    reads: "list|ls|leaves, services list",
  },
]
