#!/bin/sh
# Made stored.tar.gz: a data folder and a local archive, as release 0.1.0 wrote them.
# Run it in this folder, with that release's drover on PATH. It needs curl and ppm2tiff.
set -eu
here=$PWD work=/tmp/drover # jobs record it, so it says nothing of the machine
mkdir $work $work/bin $work/ids && cd $work
export PATH=$work/bin:$PATH DROVER_DATA_DIR=$work/data DROVER_HOST=host1 DROVER_SLOTS=1 DROVER_TOKEN=fixture

# Jobs fail or hang in this program, at one word. The tests install one that lets all through.
cat >bin/gate <<'END'
#!/bin/sh
text=$(cat)
case $text in
*wolf*) echo 'the gate is shut' >&2 && exit 1 ;;
*snail*) : >/tmp/drover/waiting && exec sleep 600 ;;
esac
echo "$text"
END
chmod +x bin/gate

mkdir -p text odd/empty/folder many herd scans/1851 own
cp "$here"/examples/text/* text
{ seq 400 | sed "s/\$/$(printf %0100d 0)/" && echo wolf; } >text/numbers.txt # too much to travel in a report
for name in 'a b' 'a%20b' '*[x]?{y}' '-n' '.hidden' '_under' 'Ærø 羊' 'quote"\' "$(printf 'new\nline')"; do echo "$name" >"odd/$name"; done
: >odd/nothing
for i in $(seq 300); do echo "$i" >many/"$i"; done
for name in cow goat snail; do echo $name >herd/$name.txt; done
printf 'fruit,n\napple,2\nfig,x\napple,5\n' >own/sales.csv
printf '#!/bin/sh\ngate >passed && uniq -c passed | sed "s/^ */$MARK/"\n' >own/count.sh
printf 'wolf\nlamb\nlamb\n' >own/flock.txt
for page in 1 2; do printf 'P5 8 8 255\n%064d' $page | ppm2tiff -R 72 scans/1851/p$page.tif; done
echo torn >scans/torn.tif

for folder in text odd many herd scans; do drover fs put $folder dfs:///$folder; done
drover fs put own/sales.csv own/count.sh dfs:///
echo latin | drover fs put - "dfs:///bytes/$(printf 'caf\351')"
seq 40000 | sed 's/...$/ sheep/' | drover fs put --block-size 128KiB - dfs:///big.txt
drover fs cp /big.txt /copy.txt
drover fs cp /herd /gone && drover fs rm -r /gone
echo first | drover fs put - dfs:///note && echo second | drover fs put --overwrite - dfs:///note

# job NAME ARGUMENT... runs a job, which may fail, and keeps its id in ids/NAME.
job() { name=$1 && shift && drover run "$@" --name "$name" --json | sed -n 's/^  "id": "\(.*\)",/\1/p' >ids/"$name"; }
count() { job "$1" stream --mapper cat --reducer ./count.sh --file "$2" --env MARK=+ "$3" -o dfs:///out/"$1" --reducers 3 --max-attempts 2; }

job words wordcount dfs:///text -o dfs:///out/words --reducers 2
count embedded dfs:///count.sh dfs:///text
DROVER_DATA_DIR=$work/other drover run tiff2pdf scans -o pdfs --max-rejects 1

DROVER_LISTEN=127.0.0.1:17070 drover serve &
server=$!
export DROVER_URL=http://127.0.0.1:17070
until curl -fs $DROVER_URL/readyz; do sleep 1; done
job archive tiff2pdf dfs:///scans -o dfs:///out/pdfs --max-rejects 1
job logged stream --mapper 'echo counting >&2; echo reporter:counter:farm,runs,1 >&2; cat' dfs:///herd/cow.txt -o dfs:///out/logged
job chatty stream --mapper 'cat >&2' dfs:///text/numbers.txt -o dfs:///out/chatty
job rejects aggregate --by fruit --sum n dfs:///sales.csv -o dfs:///out/sums --max-rejects 1 --compress gzip
count reduce dfs:///count.sh dfs:///text
count uploaded own/count.sh own/flock.txt
cat >pipeline.yaml <<'END'
max_attempts: 1
steps:
  - {name: counts, function: wordcount, input: dfs:///text, output: dfs:///out/counts}
  - {name: long, function: grep, input: counts, options: {pattern: '^[a-z]{4,}\t'}}
  - {name: gated, function: stream, input: long, options: {mapper: cat, reducer: gate}}
  - {name: ranked, function: sort, input: gated, options: {key: 2, numeric: true, reverse: true}, output: dfs:///out/pipeline}
END
job pipeline -f pipeline.yaml
drover submit each --name cancelled --command 'gate <{in} | tr a-z A-Z' --ext caps --split-size 1 dfs:///herd -o dfs:///out/cancelled >ids/cancelled
until [ -e waiting ] && drover fs stat /out/cancelled/goat.caps >/dev/null; do sleep 1; done
drover job cancel && ! drover job wait
curl -fsS -H "Authorization: Bearer $DROVER_TOKEN" -H 'Idempotency-Key: once' "$DROVER_URL/v1/jobs?wait=true" \
	-d '{"name": "keyed", "function": "linecount", "input": ["dfs:///text"], "output": "dfs:///out/keyed"}'
kill $server && wait $server

tar --sort=name --owner=0 --group=0 --numeric-owner -c data ids scans pdfs | gzip -9n >"$here"/stored.tar.gz
rm -r $work
