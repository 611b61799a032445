from bmdp_agents.files import replacing as replacing
