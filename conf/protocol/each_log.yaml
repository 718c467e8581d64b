# For logs: a detector for each machine, fitted on its first rows and tested on the rest.
_target_: qexp.evaluation.splitting.each_log.EachLog
start_rows: 400
