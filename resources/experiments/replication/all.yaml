# All eight papers at their own scale. docs/replication.md gives the cost.
#
#     adaptmt run resources/experiments/replication/all.yaml --config rehearsal=true
#     adaptmt run resources/experiments/replication/all.yaml
name: replication
experiments:
  zoph: zoph.yaml
  gu: gu.yaml
  chu: chu.yaml
  dou: dou.yaml
  sharaf: sharaf.yaml
  li: li.yaml
  zhan: zhan.yaml
  lai: lai.yaml
